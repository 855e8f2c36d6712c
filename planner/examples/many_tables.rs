//! Writes the input of the planning benchmark: `many_tables TABLES FOLDER`.
//!
//! Each table has 50 columns, ten of them filtered, and from 20 to 1,000 files. The log has 100,000
//! queries over a week, in eight templates a table, one of which joins the next table.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};

use fastrand::Rng;
use lakeplan_planner::stats::sample_rows_among;
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape};
use lakeplan_planner::units::MB;
use lakeplan_planner::{ColumnType, Statistics, calendar};

const QUERIES: u64 = 100_000;
const FILTERED: usize = 10;
const TEMPLATES: u64 = 8;

fn recipe(index: usize) -> Recipe {
    let files = (20.0 * 50f64.powf(Rng::with_seed(index as u64).f64())) as u64;
    let rows = files * 1_000_000;
    let mut columns = vec![
        ColumnRecipe::new("id", "bigint", Shape::Rising { distinct: rows }),
        ColumnRecipe::new("created", "date", Shape::Rising { distinct: 1000 }),
        ColumnRecipe::new("closed", "date", Shape::Follows { column: 1, distinct: 1000, lag: 60 }),
        ColumnRecipe::new("customer", "bigint", Shape::Zipf { distinct: 1_000_000, exponent: 0.8 }),
        ColumnRecipe::new("product", "bigint", Shape::Uniform { distinct: 100_000 }),
        ColumnRecipe::new("store", "int", Shape::Uniform { distinct: 500 }),
        ColumnRecipe::new("country", "string", Shape::Zipf { distinct: 60, exponent: 1.2 }),
        ColumnRecipe::new("status", "string", Shape::Uniform { distinct: 5 }),
        ColumnRecipe::new(
            "amount",
            "decimal(12,2)",
            Shape::Zipf { distinct: 500_000, exponent: 0.5 },
        ),
        ColumnRecipe::new("due", "date", Shape::Uniform { distinct: 2000 }),
    ];
    columns.extend(
        (FILTERED..50).map(|n| ColumnRecipe::new(&format!("c{n}"), "bigint", Shape::Payload)),
    );
    let (name, seed) = (format!("lake.t{index}").into(), index as u64);
    Recipe {
        name,
        rows,
        bytes: files * 128 * MB,
        files,
        seed,
        format: Default::default(),
        writes: Default::default(),
        columns,
    }
}

fn condition(recipe: &Recipe, index: usize, random: &mut Rng) -> String {
    let column = &recipe.columns[index];
    let ordinal = recipe.ordinal(index, random.u64(..recipe.rows));
    let literal = |n: u64| format!("'{}'", column.column_type.format(&column.values()(n)));
    match column.column_type {
        ColumnType::Date | ColumnType::Decimal { .. } => {
            format!(
                "a.{} BETWEEN {} AND {}",
                column.name,
                literal(ordinal),
                literal(ordinal + column.distinct() / 50)
            )
        }
        _ => format!("a.{} = {}", column.name, literal(ordinal)),
    }
}

fn query(recipes: &[Recipe], random: &mut Rng) -> String {
    let (table, template) = (random.usize(..recipes.len()), random.u64(..TEMPLATES));
    let recipe = &recipes[table];
    // Between them a table's templates filter all ten columns.
    let mut shape = Rng::with_seed(table as u64 * TEMPLATES + template);
    let first = (table + template as usize) % FILTERED;
    let second = if template < 2 {
        Some((first + 8) % FILTERED)
    } else {
        shape.bool().then(|| shape.usize(..FILTERED))
    };
    let conditions: Vec<_> = [Some(first), second.filter(|second| *second != first)]
        .into_iter()
        .flatten()
        .map(|column| condition(recipe, column, random))
        .collect();
    let read: Vec<_> = (0..6).map(|_| format!("a.c{}", shape.usize(FILTERED..50))).collect();
    let join = match template {
        0 => format!(
            " JOIN {} b ON a.product = b.product",
            recipes[(table + 1) % recipes.len()].name
        ),
        _ => String::new(),
    };
    format!(
        "SELECT {} FROM {} a{join} WHERE {}",
        read.join(", "),
        recipe.name,
        conditions.join(" AND ")
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, tables, folder] = &arguments[..] else {
        return Err("usage: many_tables TABLES FOLDER".into());
    };
    let recipes: Vec<_> = (0..tables.parse()?).map(recipe).collect();
    std::fs::create_dir_all(folder)?;

    let sampled =
        |recipe: &Recipe| recipe.table_sampling(sample_rows_among(recipes.len(), recipe.files));
    let tables = recipes.iter().map(sampled).collect::<Result<_, _>>()?;
    std::fs::write(
        format!("{folder}/stats.json"),
        Statistics { tables, ..Statistics::default() }.to_json(),
    )?;

    let mut log = BufWriter::new(File::create(format!("{folder}/log.jsonl"))?);
    let mut random = Rng::with_seed(1);
    for n in 0..QUERIES {
        let time = calendar::from_micros(
            (20_454 * QUERIES + 7 * n) as i64 * (calendar::MICROS_PER_DAY / QUERIES as i64),
        );
        writeln!(
            log,
            "{}",
            serde_json::json!({"time": format!("{time}Z"), "sql": query(&recipes, &mut random)})
        )?;
    }
    Ok(log.flush()?)
}
