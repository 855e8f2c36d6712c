//! Takes one file's records, whatever their format, into a log of their own.

use std::borrow::Cow;

use super::fields::{Field, Fields};
use super::sample::{Arrival, Dropped, Run, UNDATED};
use super::source::{self, Stream};
use super::spelling::{self, DateOrder, TimeError};
use super::{Log, Problem, csv, json, script};
use crate::Name;
use crate::sql::text::{self, Purpose};
use crate::sql::{MAX_STATEMENT_BYTES, Namespace, SqlError};
use crate::stats::View;
use crate::workload::{Logged, Mean};

pub const UNFINISHED: &str = "not finished";
/// Records wait this long for a date that shows whether the day or the month comes first.
const MAX_UNDECIDED: usize = 100_000;
/// A larger count is a mistake, and would overflow the totals.
const MAX_COUNT: f64 = 1e12;
const EXAMPLE_CHARS: usize = 300;

pub struct Intake<'a> {
    pub name: &'a str,
    pub earlier: &'a Log,
    pub log: Log,
    /// The line on which the current record starts.
    pub line: u64,
    /// Whether any record was of a known form.
    pub is_recognised: bool,
    first_damage: Option<Problem>,
    date_order: Option<DateOrder>,
    undecided: Vec<(u64, Fields<'static>)>,
}

/// What is known of a run apart from its text.
#[derive(Clone, Copy)]
pub struct Facts {
    pub time: Option<i64>,
    pub count: u64,
    pub duration_ms: Mean,
    pub logged: Logged,
}

impl Facts {
    pub fn once(time: Option<i64>) -> Self {
        Facts { time, count: 1, duration_ms: Mean::default(), logged: Logged::default() }
    }

    fn day(&self) -> i64 {
        self.time.map_or(UNDATED, spelling::day_of)
    }
}

/// The start of `text`, on one line.
pub fn excerpt(text: &str) -> String {
    let end = text.char_indices().nth(EXAMPLE_CHARS).map_or(text.len(), |(at, _)| at);
    let words: Vec<_> = text[..end].split_whitespace().collect();
    words.join(" ") + if end < text.len() { " …" } else { "" }
}

impl<'a> Intake<'a> {
    pub fn new(name: &'a str, earlier: &'a Log) -> Self {
        let log = Log { executions: earlier.executions.clone(), ..Log::default() };
        let (is_recognised, first_damage, date_order, undecided) = Default::default();
        Intake { name, earlier, log, line: 1, is_recognised, first_damage, date_order, undecided }
    }

    pub fn read(mut self, input: Stream) -> Result<Log, Problem> {
        let (head, text) = source::open(input)?;
        let is_sql = !matches!(text::purpose(&head), Purpose::Unknown)
            || self.name.to_lowercase().ends_with(".sql");
        if head.trim().is_empty() && head.len() < 4096 {
            return Err(Problem::Empty);
        } else if json::starts(json::after_notes(&head)) {
            json::read(&head, text, &mut self)?;
        } else if let Some(table) = csv::Shape::find(&head, is_sql && !csv::is_named(self.name)) {
            table.read(text, &mut self)?;
        } else if is_sql {
            script::read(text, &mut self)?;
        } else if head.lines().any(json::starts) {
            json::read_lines(text, &mut self)?;
        }
        self.settle_dates(true)?;
        match self.is_recognised {
            true => Ok(self.log),
            false => Err(self.first_damage.unwrap_or(Problem::Unrecognised)),
        }
    }

    /// Counts a record that cannot be read. The file is refused only if it has no other kind.
    pub fn damaged(&mut self, what: String) {
        let problem = Problem::Record { line: self.line, what };
        let example = format!("{}: {problem}", self.name);
        self.log
            .days
            .day(UNDATED)
            .drop_runs("damaged record", Dropped { count: 1, example, is_loss: true, bytes: 0.0 });
        self.first_damage.get_or_insert(problem);
    }

    pub fn drop_run(&mut self, reason: &str, is_loss: bool, example: &str, facts: Facts) {
        self.is_recognised = true;
        let day = self.log.days.day(facts.day());
        let example =
            if day.dropped.contains_key(reason) { String::new() } else { excerpt(example) };
        let bytes = facts.logged.bytes().unwrap_or(0.0) * facts.count as f64;
        day.drop_runs(reason, Dropped { count: facts.count, example, is_loss, bytes });
    }

    pub fn too_long(&mut self, start: &str) {
        self.drop_run(&SqlError::TooLong.to_string(), true, start, Facts::once(None));
    }

    pub fn record(&mut self, fields: Fields) -> Result<(), Problem> {
        let written = fields.get(Field::Time);
        match written.map(|text| spelling::time(text, &mut self.date_order)).transpose() {
            Ok(time) => self.timed_record(&fields, time),
            Err(TimeError::Ambiguous) => self.undecided.push((self.line, fields.into_owned())),
            Err(TimeError::Unreadable) => {
                let written = excerpt(written.unwrap_or_default());
                self.damaged(format!(
                    "`{written}` is not a time; write it like 2026-11-02T09:30:00Z"
                ));
            }
        }
        self.settle_dates(self.undecided.len() > MAX_UNDECIDED)
    }

    fn settle_dates(&mut self, must: bool) -> Result<(), Problem> {
        let Some((line, first)) = self.undecided.first() else { return Ok(()) };
        if self.date_order.is_some() {
            let current = self.line;
            for (line, fields) in std::mem::take(&mut self.undecided) {
                self.line = line;
                self.record(fields)?;
            }
            self.line = current;
        } else if must {
            return Err(Problem::AmbiguousDate {
                line: *line,
                written: excerpt(first.get(Field::Time).unwrap_or_default()),
            });
        }
        Ok(())
    }

    fn timed_record(&mut self, fields: &Fields, time: Option<i64>) {
        let Some(sql) = fields.get(Field::Sql) else {
            return self
                .damaged("this record has no `sql` field; write {\"sql\": \"SELECT ...\"}".into());
        };
        let facts = match facts(fields, time) {
            Ok(facts) => facts,
            Err(what) => return self.damaged(what),
        };
        if let Some(reason) = fields.why_left_out() {
            return self.drop_run(reason, false, sql, facts);
        }
        if let (Some(id), Some(time)) = (fields.get(Field::Id), time)
            && self.is_repeat(text::hash_text(text::mix(time as u64, sql.len() as u64), id))
        {
            return self.drop_run("listed twice", false, sql, facts);
        }
        let sql =
            text::executed(sql, fields.get(Field::Prepared)).map_or(Cow::from(sql), Cow::from);
        let sql = fields.bind_parameters(&sql).map_or(sql, Cow::from);
        let namespace = [fields.get(Field::Catalog), fields.get(Field::Schema)];
        let is_batch = memchr::memchr(b';', sql.trim_end_matches(';').as_bytes()).is_some()
            && sql.len() <= MAX_STATEMENT_BYTES
            && text::statements(&sql).nth(1).is_some();
        if !is_batch {
            self.statement(&sql, namespace, facts);
            return;
        }
        // What was measured for the whole batch says nothing of any one statement.
        let facts = Facts { count: facts.count, ..Facts::once(time) };
        let [catalog, schema] = namespace.map(|part| part.map(str::to_owned));
        let mut session = Namespace { catalog, schema };
        text::statements(&sql).for_each(|(_, sql)| self.in_session(sql, &mut session, facts));
    }

    /// Takes a statement that follows others, whose `USE` still holds.
    pub fn in_session(&mut self, sql: &str, session: &mut Namespace, facts: Facts) {
        let namespace = [session.catalog.as_deref(), session.schema.as_deref()];
        if let Purpose::Use { catalog, schema } = self.statement(sql, namespace, facts) {
            *session = Namespace { catalog: catalog.or(session.catalog.take()), schema };
        }
    }

    pub fn is_repeat(&mut self, identity: u64) -> bool {
        self.earlier.seen.contains(&identity) || !self.log.seen.insert(identity)
    }

    /// Returns the statement's purpose.
    fn statement(
        &mut self,
        sql: &str,
        [catalog, schema]: [Option<&str>; 2],
        facts: Facts,
    ) -> Purpose {
        let purpose = text::purpose(sql);
        match &purpose {
            _ if sql.len() > MAX_STATEMENT_BYTES => {
                self.drop_run(&SqlError::TooLong.to_string(), true, sql, facts)
            }
            Purpose::Empty => self.drop_run("no SQL text in the log", true, sql, facts),
            Purpose::Unknown if sql.starts_with("<REDACTED") => {
                self.drop_run("no SQL text in the log", true, sql, facts)
            }
            Purpose::Read | Purpose::Unknown => self.run(sql, [catalog, schema], facts),
            Purpose::DefineView(name) => {
                let schema = schema.filter(|_| name.parts().len() == 1);
                let name =
                    Name::new(schema.into_iter().chain(name.parts().iter().map(String::as_str)));
                self.log
                    .views
                    .insert(name.to_string().to_lowercase(), View { name, sql: sql.to_owned() });
                self.drop_run(&SqlError::NoTable.to_string(), false, sql, facts);
            }
            Purpose::Use { .. } | Purpose::Utility => {
                self.drop_run(&SqlError::NoTable.to_string(), false, sql, facts)
            }
        }
        purpose
    }

    fn run(&mut self, sql: &str, namespace: [Option<&str>; 2], facts: Facts) {
        let hash = namespace.into_iter().flatten().fold(text::hash_text(0, sql), text::hash_text);
        self.add(text::shape(sql), hash, facts, || {
            let [catalog, schema] = namespace.map(|part| part.map(str::to_owned));
            (sql.to_owned(), Some(Namespace { catalog, schema }))
        });
    }

    pub fn plan(&mut self, plan: &str, template: u64, hash: u64, facts: Facts) {
        self.add(template, hash, facts, || (plan.to_owned(), None));
    }

    /// `body` gives SQL with its namespace, or a plan with none.
    fn add(
        &mut self,
        template: u64,
        hash: u64,
        facts: Facts,
        body: impl FnOnce() -> (String, Option<Namespace>),
    ) {
        self.is_recognised = true;
        let Facts { time, count: weight, duration_ms, logged } = facts;
        let run = || {
            let (text, namespace) = body();
            Run {
                hash,
                weight,
                text,
                is_plan: namespace.is_none(),
                namespace: namespace.unwrap_or_default(),
                time,
            }
        };
        if weight > 0 {
            self.log.days.add(Arrival {
                day: facts.day(),
                template,
                hash,
                weight,
                duration_ms,
                logged,
                run,
            });
        }
    }
}

fn facts(fields: &Fields, time: Option<i64>) -> Result<Facts, String> {
    let count = fields.get(Field::Count).map_or(Ok(1), |text| {
        let count = spelling::number(text, true)
            .filter(|count| *count <= MAX_COUNT && count.fract() == 0.0);
        count
            .map(|count| count as u64)
            .ok_or_else(|| format!("the count `{}` is not a whole number of runs", excerpt(text)))
    })?;
    let figure =
        |field| Mean::of(fields.get(field).and_then(|text| spelling::number(text, true)), count);
    let duration = |field, unit| spelling::duration_ms(fields.get(field)?, unit);
    let duration_ms = Mean::of(
        duration(Field::Milliseconds, 1.0).or_else(|| duration(Field::Seconds, 1e3)),
        count,
    );
    let logged = Logged {
        file_bytes: figure(Field::FileBytes),
        read_bytes: figure(Field::ReadBytes),
        files: figure(Field::Files),
    };
    Ok(Facts { time, count, duration_ms, logged })
}
