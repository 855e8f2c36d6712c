//! One grammar that accepts what any of Spark, Databricks, Trino and DuckDB does.

use std::any::TypeId;

use sqlparser::dialect::{Dialect, GenericDialect};

#[derive(Debug)]
pub struct Lakehouse;

macro_rules! supports {
    ($($feature:ident)+) => { $(fn $feature(&self) -> bool { true })+ };
}

impl Dialect for Lakehouse {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        GenericDialect.is_identifier_part(character)
    }

    supports! {
        allow_extract_custom allow_extract_single_quotes support_map_literal_syntax
        supports_array_typedef_with_brackets supports_bang_not_operator
        supports_comma_separated_trim supports_cte_materialization supports_cte_without_as
        supports_cross_join_constraint supports_dictionary_syntax
        supports_filter_during_aggregation supports_from_first_select supports_group_by_expr
        supports_group_by_with_modifier supports_in_empty_list supports_in_unparenthesized_expr
        supports_lambda_functions supports_limit_comma supports_match_recognize
        supports_named_fn_args_with_assignment_operator supports_order_by_all
        supports_parens_around_table_factor supports_partiql supports_projection_trailing_commas
        supports_select_item_multi_column_alias supports_select_wildcard_except
        supports_select_wildcard_exclude supports_select_wildcard_rename
        supports_select_wildcard_replace supports_string_literal_concatenation
        supports_struct_literal supports_values_as_table_factor
        supports_window_clause_named_window_reference supports_window_function_null_treatment_arg
    }
}
