//! `CREATE TABLE` and `CREATE VIEW`, as Spark, Databricks, Trino, Athena and DuckDB print them.
//!
//! Only names, types and layout matter here, so a clause that is not known is passed over.

use crate::layout::{PartitionField, Transform};
use crate::sql::lexer::{Kind, Lexer, Token, after_group, leading_name, top_level};
use crate::sql::text::{Purpose, after_created, purpose};
use crate::stats::{Column, Format, Table, View};
use crate::{Layout, LayoutKind, Name, Statistics};

/// A struct nested deeper than this is taken as one leaf.
const MAX_NESTING: usize = 32;
const AFTER_TYPE: [&str; 12] = [
    "not",
    "null",
    "comment",
    "default",
    "generated",
    "primary",
    "constraint",
    "references",
    "mask",
    "collate",
    "unique",
    "check",
];

/// An error comes with the number of lines before its statement.
pub fn read(text: &str) -> Result<Statistics, (usize, String)> {
    let tokens: Vec<_> = Lexer::new(text).collect();
    let (mut statistics, mut schema) = (Statistics::default(), None);
    for statement in tokens.chunk_by(|last, next| {
        !last.is(";") && (!next.is("create") || last.is_any(&["(", ",", "."]))
    }) {
        let statement = statement.split(|token| token.is(";")).next().unwrap_or_default();
        let (Some(first), Some(last)) = (statement.first(), statement.last()) else { continue };
        let sql = &text[first.start..last.end()];
        let in_schema = |name: &[String], schema: &Option<String>| {
            Name::new(schema.iter().filter(|_| name.len() == 1).chain(name))
        };
        let found = match (
            purpose(sql),
            after_created("table", &statement[1..]).filter(|_| first.is("create")),
        ) {
            (Purpose::Use { schema: used, .. }, _) => {
                schema = used;
                continue;
            }
            (Purpose::DefineView(name), _) => Statistics {
                views: vec![View { name: in_schema(name.parts(), &schema), sql: sql.to_owned() }],
                ..Statistics::default()
            },
            (_, Some(tokens)) => {
                let (name, rest) = leading_name(tokens);
                let name = in_schema(&name, &schema);
                let line = || text[..first.start].matches('\n').count();
                let table = table(name.clone(), rest)
                    .map_err(|problem| (line(), format!("table `{name}`: {problem}")))?;
                Statistics { tables: vec![table], ..Statistics::default() }
            }
            _ => continue,
        };
        statistics.tables.retain(|old| !found.tables.iter().any(|new| new.name.matches(&old.name)));
        statistics.tables.extend(found.tables);
        statistics.views.extend(found.views);
    }
    Ok(statistics)
}

fn table(name: Name, mut tokens: &[Token]) -> Result<Table, String> {
    let mut table = Table { name, ..Table::default() };
    let count = |bracket| tokens.iter().filter(|token| token.is(bracket)).count();
    if table.name.parts().is_empty()
        || count("(") != count(")")
        || tokens.iter().any(|token| token.kind == Kind::Unclosed)
    {
        return Err(
            "its CREATE TABLE statement is cut short, or lacks a name, a bracket or a quote".into(),
        );
    }
    if let [format, path] = table.name.parts()
        && path.contains('/')
    {
        table.location = Some(path.clone());
        table.format =
            if format.eq_ignore_ascii_case("iceberg") { Format::Iceberg } else { Format::Delta };
    }
    if tokens.first().is_some_and(|token| token.is("(")) {
        items(inside(tokens))
            .into_iter()
            .filter(|item| !is_constraint(item))
            .for_each(|item| add_column(&[], item, &mut table.columns));
        tokens = &tokens[after_group(tokens, 0)..];
    }
    let mut keys = Layout::default();
    for at in top_level(tokens).take_while(|at| !tokens[*at].is("as")) {
        clause(&tokens[at..], &mut table, &mut keys);
    }
    if !keys.columns.is_empty() {
        table.features.extend((keys.kind == LayoutKind::Liquid).then(|| "clustering".to_owned()));
        table.layout = Layout { partitions: std::mem::take(&mut table.layout.partitions), ..keys };
    }
    match super::respell_layout(&mut table) {
        Err(key) if !table.columns.is_empty() => {
            Err(format!("it is laid out by `{key}`, which is not among its columns"))
        }
        _ => Ok(table),
    }
}

/// What lies between the bracket that `tokens` start with and the one that closes it.
fn inside<'a, 'b>(tokens: &'b [Token<'a>]) -> &'b [Token<'a>] {
    tokens.get(1..after_group(tokens, 0).saturating_sub(1)).unwrap_or_default()
}

/// Splits at the commas outside brackets, those of `struct<a, b>` included.
fn items<'a, 'b>(tokens: &'b [Token<'a>]) -> Vec<&'b [Token<'a>]> {
    let (mut round, mut angle) = (0, 0);
    let items = tokens.split(|token| {
        match token.text {
            "(" | "[" => round += 1,
            ")" | "]" => round -= 1,
            "<" if round == 0 => angle += 1,
            ">" if round == 0 => angle -= 1,
            _ => {}
        }
        token.is(",") && round == 0 && angle <= 0
    });
    items.filter(|item| !item.is_empty()).collect()
}

fn is_constraint(item: &[Token]) -> bool {
    matches!(item, [first, second, ..] if first.is_any(&["constraint", "like"])
        || (first.is_any(&["primary", "foreign"]) && second.is("key"))
        || (first.is_any(&["unique", "check"]) && second.is("(")))
}

/// Adds the leaves of a column whose type is written as in SQL.
pub fn add_typed(path: &[String], sql_type: &str, columns: &mut Vec<Column>) {
    add_leaves(path.to_vec(), &Lexer::new(sql_type).collect::<Vec<_>>(), columns);
}

fn add_column(parent: &[String], definition: &[Token], columns: &mut Vec<Column>) {
    // Spark prints a struct's field as `unit price:int`, with no quotes.
    let colon = definition
        .iter()
        .take_while(|token| !token.is_any(&["<", "as"]))
        .position(|token| token.is(":"));
    let (name, rest) = match (colon, definition) {
        (Some(colon @ 2..), _) => (written(&definition[..colon]), &definition[colon + 1..]),
        (_, [name, rest @ ..]) => {
            (name.value().into_owned(), &rest[usize::from(colon == Some(1))..])
        }
        _ => return,
    };
    add_leaves([parent, &[name]].concat(), rest, columns);
}

fn add_leaves(path: Vec<String>, tokens: &[Token], columns: &mut Vec<Column>) {
    let mut depth = 0;
    let (type_tokens, options) = tokens.split_at(
        tokens
            .iter()
            .position(|token| {
                depth +=
                    i32::from(token.is_any(&["(", "<"])) - i32::from(token.is_any(&[")", ">"]));
                depth == 0 && token.is_any(&AFTER_TYPE)
            })
            .unwrap_or(tokens.len()),
    );
    if let [kind, _, fields @ .., close] = type_tokens
        && kind.is_any(&["struct", "row"])
        && close.is_any(&[">", ")"])
        && path.len() < MAX_NESTING
    {
        return items(fields).into_iter().for_each(|field| add_column(&path, field, columns));
    }
    // A field's `:type` is lexed as one token where a space comes before it.
    columns.push(Column {
        not_null: options.windows(2).any(|pair| pair[0].is("not") && pair[1].is("null")),
        comment: options
            .windows(2)
            .find(|pair| pair[0].is("comment"))
            .map(|pair| pair[1].value().into_owned()),
        ..Column::new(Name::new(path), written(type_tokens).trim_start_matches(':'))
    });
}

/// The tokens' text, with a space wherever they stood apart.
fn written(tokens: &[Token]) -> String {
    let gaps = tokens.windows(2).map(|pair| if pair[0].end() < pair[1].start { " " } else { "" });
    tokens.iter().zip(gaps.chain([""])).flat_map(|(token, gap)| [token.text, gap]).collect()
}

fn clause(tokens: &[Token], table: &mut Table, keys: &mut Layout) {
    match tokens {
        [word, format, ..] if word.is("using") && format.is("iceberg") => {
            table.format = Format::Iceberg
        }
        [word, path, ..] if word.is("location") => table.location = Some(path.value().into_owned()),
        [word, text, ..] if word.is("comment") => table.comment = Some(text.value().into_owned()),
        [word, by, list @ ..] if word.is("partitioned") && by.is("by") => {
            let items = items(inside(list));
            // Hive's form declares its partition columns here.
            for item in items.iter().filter(|item| item.get(1).is_some_and(Token::is_name)) {
                add_column(&[], item, &mut table.columns);
            }
            table.layout =
                Layout::partitioned(items.into_iter().filter_map(partition_field).collect());
        }
        [word, by, list @ ..] if word.is("cluster") && by.is("by") => {
            *keys = Layout::new(
                LayoutKind::Liquid,
                items(inside(list)).into_iter().map(|key| Name::new(leading_name(key).0)),
            );
        }
        [word, list @ ..] if word.is_any(&["tblproperties", "options", "with"]) => {
            items(inside(list))
                .into_iter()
                .for_each(|item| property(item, word.is("tblproperties"), table));
        }
        _ => {}
    }
}

fn property(item: &[Token], is_table_property: bool, table: &mut Table) {
    let (key, rest) = match item {
        [key, rest @ ..] if key.kind == Kind::SingleQuoted => (key.value().into_owned(), rest),
        _ => (leading_name(item).0.join("."), leading_name(item).1),
    };
    let value = rest.last().map(|value| value.value().into_owned()).unwrap_or_default();
    match key.to_lowercase().as_str() {
        "path" | "location" | "external_location" => table.location = Some(value),
        "table_type" if value.eq_ignore_ascii_case("iceberg") => table.format = Format::Iceberg,
        "format_version" | "format-version" | "sorted_by" => table.format = Format::Iceberg,
        key @ ("partitioned_by" | "partitioning") => {
            let written = rest.iter().filter(|token| token.kind == Kind::SingleQuoted);
            let fields = written
                .filter_map(|text| partition_field(&Lexer::new(&text.value()).collect::<Vec<_>>()));
            table.layout = Layout::partitioned(fields.collect());
            table.format = if key == "partitioning" { Format::Iceberg } else { table.format };
        }
        _ if is_table_property => {
            table.features.extend(key.strip_prefix("delta.feature.").map(str::to_owned));
            table.properties.insert(key, value);
        }
        _ => {}
    }
}

/// `day`, `days(ts)`, and `bucket(16, id)` with its arguments in either order.
pub fn partition_field(tokens: &[Token]) -> Option<PartitionField> {
    let (function, arguments) = match tokens {
        [function, open, arguments @ ..] if open.is("(") => (function.text, arguments),
        _ => ("", tokens),
    };
    let number = arguments.iter().find_map(|token| token.text.parse().ok());
    let transform = match function.to_lowercase().trim_end_matches('s') {
        "year" => Transform::Year,
        "month" => Transform::Month,
        "day" | "date" => Transform::Day,
        "hour" => Transform::Hour,
        "bucket" => Transform::Bucket(number.filter(|n| *n > 0)?),
        "truncate" => Transform::Truncate(number.filter(|n| *n > 0)?),
        _ => Transform::Identity,
    };
    let column = &arguments[arguments.iter().position(Token::is_name)?..];
    Some(PartitionField { column: Name::new(leading_name(column).0), transform })
}
