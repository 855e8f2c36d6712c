//! Runs one table's steps on Spark, and starts again if another writer gets in first.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lakeplan_planner::ddl::{COMMIT_NOTE, Statement, Step, Target};
use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::stats::{Abridged, Format};
use lakeplan_planner::{Engine, Name, Settings};

use super::record::{self, Record};
use super::session::pause;
use super::table::{Found, Live, describe};
use super::work::{self, Purpose, Work};
use super::{Server, iceberg, if_allowed, quoted};
use crate::{Error, Outcome, Result};

const MAX_ROUNDS: u32 = 6;
/// A table that was checked longer ago, as while others were rewritten, is checked again.
const FRESH: Duration = Duration::from_secs(2);

/// A change that has passed every check, and has written nothing yet.
pub struct Job<'a> {
    server: &'a Server,
    plan: &'a TablePlan,
    settings: Settings,
    purpose: Purpose<'a>,
    live: Live,
    work: Work,
    checked: Instant,
}

impl<'a> Job<'a> {
    pub fn prepare(
        server: &'a Server,
        plan: &'a TablePlan,
        settings: &Settings,
        purpose: Purpose<'a>,
    ) -> Result<Self> {
        if plan.table.abridged == Some(Abridged::Disguised) {
            let why = "this link's names are disguised; use the plan that it was made from";
            return Err(Error::Refused(why.into()));
        }
        let engine = engine(server, settings.engine)?;
        let mut outcome = Err(Error::NotFound(plan.name.to_string()));
        for name in server.candidates(plan)? {
            outcome = outcome.or_else(|_| read(server, plan, &name));
        }
        let live = outcome?;
        let allowed = settings.may_replace(&plan.name).then(|| live.table.name.clone());
        let settings =
            Settings { engine, allow_replace: allowed.into_iter().collect(), ..settings.clone() };
        let (work, checked) = (Work::default(), Instant::now());
        let mut job = Job { server, plan, settings, purpose, live, work, checked };
        job.decide()?;
        Ok(job)
    }

    fn decide(&mut self) -> Result<()> {
        let Job { server, plan, settings, live, .. } = &*self;
        self.work = match self.purpose {
            Purpose::Apply(options) => work::apply(plan, live, settings, options)?,
            Purpose::Undo => work::undo(&server.session, plan, live, settings)?,
        };
        Ok(())
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.work.steps.iter().filter_map(|step| match step {
            // The record takes the place of a script's own note.
            Step::Run(Statement::Set { key, .. } | Statement::Reset(key)) if key == COMMIT_NOTE => {
                None
            }
            Step::Run(statement) => Some(statement),
            Step::Note(_) => None,
        })
    }

    /// The most that it would remove: Spark chooses the files.
    pub fn preview(&self) -> Outcome {
        let table = &self.live.table;
        let files_removed = table.file_count.unwrap_or(0) as usize;
        let whole = Outcome { files_removed, bytes_removed: table.bytes, ..Outcome::default() };
        self.statements().next().map_or_else(Outcome::default, |_| whole)
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |step: &Step| match step {
            Step::Note(text) => Some(text.clone()),
            Step::Run(_) => None,
        };
        self.work.steps.iter().filter_map(note).collect()
    }

    pub fn sql(&self) -> Vec<String> {
        self.statements().map(|statement| statement.sql(&self.target())).collect()
    }

    pub fn is_repeat(&self) -> bool {
        self.work.is_repeat
    }

    pub fn table_now(&self) -> Option<(u64, u64)> {
        let is_rewrite = matches!(self.purpose, Purpose::Apply(_));
        self.live.table.version.filter(|_| is_rewrite).zip(Some(self.live.table.bytes))
    }

    fn target(&self) -> Target {
        Target::new(&self.live.table, self.settings.engine)
    }

    pub fn run(mut self) -> Result<Outcome> {
        let mut round = 0;
        while self.statements().next().is_some() {
            if round > 0 || self.checked.elapsed() > FRESH {
                self.live = self.reread()?;
                self.decide()?;
            }
            round += 1;
            match self.attempt() {
                Err(Error::Conflict(_)) if round < MAX_ROUNDS => {
                    std::thread::sleep(pause(round + 1))
                }
                Err(Error::Conflict(why)) => {
                    return Err(Error::Refused(format!(
                        "other writers came first in each of {MAX_ROUNDS} tries, and nothing of theirs \
                         was lost; pause them, or choose quiet partitions with --where. Spark said: {why}"
                    )));
                }
                outcome => return outcome,
            }
        }
        Ok(Outcome::default())
    }

    fn reread(&self) -> Result<Live> {
        let name = &self.live.table.name;
        // A session caches Iceberg tables.
        if self.live.table.format == Format::Iceberg {
            if_allowed(self.server.session.run(&format!("REFRESH TABLE {}", quoted(name))))?;
        }
        read(self.server, self.plan, name)
    }

    fn attempt(&self) -> Result<Outcome> {
        if self.statements().next().is_none() {
            return Ok(Outcome::default());
        }
        let [begun, ended] = &self.work.records;
        self.leave(begun.clone())?;
        self.run_statements()?;
        let after = self.reread()?;
        if after.table.format == Format::Iceberg {
            self.leave(
                ended.clone().map(|record| Record { snapshot: after.table.version, ..record }),
            )?;
        }
        let before = &self.live.table;
        let is_new = |id: u64| after.table.id != before.id || Some(id) != before.version;
        let new = || after.commits.iter().take_while(|commit| is_new(commit.id));
        let own =
            || new().filter(|c| c.is_own() || (before.format == Format::Iceberg && c.reorders()));
        let told = own().find(|commit| commit.changes_files()).or_else(|| own().next());
        Ok(told.map(|commit| commit.files.clone()).unwrap_or_default())
    }

    /// After a failure only the settings are put back, for the next table's sake.
    fn run_statements(&self) -> Result<()> {
        let statements: Vec<_> = self.statements().collect();
        let last_rewrite = statements.iter().rposition(|statement| {
            use Statement::*;
            matches!(statement, Optimize { .. } | OptimizeFull | Rearrange(_))
        });
        let mut outcome = Ok(());
        for (at, statement) in statements.into_iter().enumerate() {
            let run = || self.server.session.run(&statement.sql(&self.target())).map(drop);
            match &outcome {
                Ok(()) if Some(at) == last_rewrite && self.live.table.format == Format::Delta => {
                    outcome = self.leave(self.work.records[1].clone()).and_then(|()| run());
                }
                Ok(()) => outcome = run(),
                Err(Error::Spark(_) | Error::Conflict(_))
                    if matches!(statement, Statement::Reset(_)) =>
                {
                    run()?
                }
                Err(_) => {}
            }
        }
        outcome
    }

    /// On Delta it goes with the commits that follow.
    fn leave(&self, record: Option<Record>) -> Result<()> {
        let (session, text) = (&self.server.session, record::write(record.as_ref()));
        let statement = match (self.live.table.format, record) {
            (Format::Delta, _) => return session.set(COMMIT_NOTE, &text),
            (_, None) => Statement::UnsetProperties(vec![iceberg::RECORD.into()]),
            _ => Statement::SetProperties(BTreeMap::from([(iceberg::RECORD.into(), text)])),
        };
        session.run(&statement.sql(&self.target())).map(drop)
    }
}

fn read(server: &Server, plan: &TablePlan, name: &Name) -> Result<Live> {
    match describe(&server.session, name, None)? {
        Found::Table(live) => work::check_identity(plan, &live).map(|()| *live),
        _ => Err(Error::Refused(format!("{name} is not a Delta or Iceberg table"))),
    }
}

/// The server decides the dialect, so that Databricks gets its checks for masks whatever the plan says.
fn engine(server: &Server, planned: Engine) -> Result<Engine> {
    if !matches!(planned, Engine::Spark | Engine::Spark3 | Engine::Databricks) {
        return Err(Error::Refused(format!(
            "the plan is for {planned}, and Spark's statements could lock {planned} out of the table; \
             plan with --engine spark, spark3 or databricks, or give the table's folder as the lake"
        )));
    }
    let is_databricks =
        !server.session.rows("SHOW SYSTEM FUNCTIONS LIKE 'current_version'")?.is_empty();
    let version = server.session.row("SELECT version() AS version")?;
    Ok(match super::rows::text(&version["version"]) {
        _ if is_databricks => Engine::Databricks,
        version if version.starts_with("3.") => Engine::Spark3,
        _ => Engine::Spark,
    })
}
