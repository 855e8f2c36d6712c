use proptest::prelude::*;

use super::*;
use crate::graph::{JoinEdge, TableColumn};
use crate::plan::{Action, KeepReason, PricedLayout, TablePlan};
use crate::settings::{Budget, Method};
use crate::stats::{Abridged, Column, Level, Table};
use crate::units::{GB, MB};
use crate::workload::Skipped;
use crate::{Layout, LayoutKind, Settings, ddl};

const WORDS: [&str; 16] = [
    "order", "customer", "event", "session", "payment", "product", "store", "region", "ship",
    "click", "account", "invoice", "device", "campaign", "refund", "vendor",
];

/// Tables of 40 columns with five priced options each, and figures that do not compress.
fn made_up(tables: usize, seed: u64) -> Plan {
    let mut random = fastrand::Rng::with_seed(seed);
    let tables: Vec<_> = (0..tables).map(|number| table(number, &mut random)).collect();
    let mut end = |table: &TablePlan| TableColumn {
        table: table.name.clone(),
        column: table.table.columns[random.u8(..6) as usize].name.clone(),
    };
    let join = |pair: &[TablePlan]| JoinEdge {
        left: end(&pair[0]),
        right: end(&pair[1]),
        queries: pair[0].table.bytes % 5000,
        score: (pair[0].table.bytes % 997) as f64 / 1000.0,
    };
    let settings = Settings { budget: Some(Budget::Percent(40.0)), ..Settings::default() };
    let (joins, bytes) =
        (tables.windows(2).map(join).collect(), tables.iter().map(|table| table.table.bytes).sum());
    let mut plan = Plan { joins, ..Plan::new(settings, tables, bytes, 7.0) };
    plan.rebuild_frontier();
    plan
}

fn table(number: usize, random: &mut fastrand::Rng) -> TablePlan {
    let mut word = || WORDS[random.u8(..16) as usize];
    let name = format!("main.{}.{}_{}s_{number}", word(), word(), word());
    let columns: Vec<_> =
        (0..40).map(|n| Column::new(format!("{}_{}_{n}", word(), word()), "long")).collect();
    let bytes = random.u64(GB..900 * GB);
    let before = random.u64(50 * bytes..500 * bytes);
    let option = |rank: u64| {
        let scan_bytes = before / 20 * (rank + 1) + random.u64(..bytes);
        let keys = [rank, rank + 1].map(|key| columns[key as usize].name.clone());
        PricedLayout {
            layout: Layout { file_bytes: Some(256 * MB), ..Layout::new(LayoutKind::Liquid, keys) },
            scan_bytes,
            scan_bytes_range: [scan_bytes - scan_bytes / 11, scan_bytes + scan_bytes / 9],
            rewrite_bytes: bytes,
            storage_bytes: random.u64(..bytes / 20),
            upkeep_bytes: random.u64(..bytes / 5),
            maintenance_days: Some(1),
            npv_bytes: 3 * (before - scan_bytes) as i64,
            payback_days: Some(random.f64() * 9.0),
            files: bytes / (256 * MB),
            replaces_table: false,
            ruled_out: None,
        }
    };
    TablePlan {
        name: name.as_str().into(),
        action: Action::Keep,
        reason: String::new(),
        layout: Layout::default(),
        rewrite_bytes: 0,
        scan_bytes_after: 0,
        scan_bytes_before: before,
        level: Level::Sample,
        chosen: None,
        options: (0..5).map(option).collect(),
        keep: KeepReason::OverBudget,
        unconfirmed: None,
        table: Table { name: name.into(), bytes, columns, ..Table::default() },
    }
}

fn reopened(plan: &Plan) -> Plan {
    open(&fragment(plan, &Sharing::default())).unwrap().plan
}

fn advice(plan: &Plan) -> Vec<(Action, Layout)> {
    plan.tables.iter().map(|table| (table.action, table.layout.clone())).collect()
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]
    #[test]
    fn a_link_gives_the_same_ddl_at_every_budget(seed: u64, percent in 0.0..100.0) {
        let mut plan = made_up(8, seed);
        let mut opened = reopened(&plan);
        assert_eq!(ddl::script(&opened), ddl::script(&plan));
        plan.set_budget(Some(Budget::Percent(percent)));
        opened.set_budget(plan.settings.budget);
        assert_eq!(ddl::script(&opened), ddl::script(&plan));
        assert_eq!(opened.scan_bytes_after, plan.scan_bytes_after);
        assert_eq!(opened.joins, plan.joins);
    }

    #[test]
    fn forged_contents_never_panic(seed: u64) {
        let shared = abridge(&made_up(3, 1), &Sharing::default(), Detail { runners_up: true, bits: 16 });
        let mut bytes = postcard::to_extend(&shared, Vec::new()).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..50 {
            let at = random.u32(..bytes.len() as u32) as usize;
            let was = std::mem::replace(&mut bytes[at], random.u8(..));
            match postcard::from_bytes(&bytes).ok().and_then(|shared| restore::plan(&shared)) {
                Some(plan) => assert!(ddl::script(&plan).starts_with("-- lakeplan")),
                None => bytes[at] = was,
            }
        }
    }
}

#[test]
fn fifty_tables_fit_in_a_link_with_the_same_advice() {
    let plan = made_up(50, 7);
    let link = fragment(&plan, &Sharing::default());
    assert!(link.len() + ADDRESS_CHARACTERS <= MAX_CHARACTERS, "{}", link.len());
    let opened = open(&link).unwrap().plan;
    assert_eq!(advice(&opened), advice(&plan));
    assert!(opened.scan_bytes_after.abs_diff(plan.scan_bytes_after) < plan.scan_bytes_after / 1000);
    assert!(opened.tables.iter().all(|table| table.options.len() <= 3));
}

#[test]
fn the_papers_frontier_is_carried_over() {
    let mut plan = made_up(3, 2);
    plan.settings = Settings { method: Method::PaperGreedy, ..Settings::default() };
    plan.frontier = ["000", "050", "452"].map(|choices| plan.point(choices.into())).to_vec();
    plan.rebuild_frontier();
    let opened = reopened(&plan);
    let scans = |plan: &Plan| plan.frontier.iter().map(|p| p.scan_bytes_after).collect::<Vec<_>>();
    assert_eq!((advice(&opened), scans(&opened)), (advice(&plan), scans(&plan)));
}

#[test]
fn changed_statistics_columns_give_the_same_ddl() {
    let mut plan = made_up(1, 3);
    let late = plan.tables[0].table.columns[38].name.clone();
    plan.tables[0].options[0].layout.columns[0] = late;
    plan.settings.budget = None;
    plan.rebuild_frontier();
    assert!(ddl::script(&plan).contains("dataSkippingStatsColumns"));
    assert_eq!(ddl::script(&reopened(&plan)), ddl::script(&plan));
}

#[test]
fn no_value_path_or_comment_gets_in() {
    let mut plan = made_up(2, 4);
    let secret = || "SECRET".to_owned();
    plan.queries.skipped.push(Skipped { reason: secret(), count: 1, example: secret() });
    plan.joins[0].left.table = "delta.`/mnt/SECRET/other`".into();
    let entry = &mut plan.tables[0];
    entry.name = "delta.`s3://SECRET/t`".into();
    entry.unconfirmed = Some(secret());
    entry.options[0].layout.from_partition = Some(secret());
    let table = &mut entry.table;
    (table.id, table.location, table.comment) = (Some(secret()), Some(secret()), Some(secret()));
    table.properties.insert(secret(), secret());
    table.columns[0].comment = Some(secret());
    let link = exact(&plan, &Sharing::default());
    assert!(!contents(&link).unwrap().contains("SECRET"));
    assert_eq!(open(&link).unwrap().plan.tables[0].name.to_string(), "table_1");
}

#[test]
fn a_fitted_layout_is_shared_without_its_cuts() {
    let mut plan = made_up(1, 4);
    let cuts = serde_json::from_str(r#"[[0, "SECRET"], null, null]"#).ok();
    let entry = &mut plan.tables[0];
    let fitted = Layout { kind: LayoutKind::Fitted, cuts, ..entry.options[0].layout.clone() };
    (entry.table.layout, entry.options[0].layout) = (fitted.clone(), fitted);
    plan.settings.budget = None;
    plan.rebuild_frontier();
    assert!(plan.to_json().contains("SECRET"));
    let link = exact(&plan, &Sharing::default());
    assert!(!contents(&link).unwrap().contains("SECRET"));
    let opened = open(&link).unwrap().plan;
    assert_eq!(opened.tables[0].layout, Layout { cuts: None, ..plan.tables[0].layout.clone() });
    assert_eq!(opened.scan_bytes_after, plan.scan_bytes_after);
    assert!(ddl::script(&opened).contains("NO STATEMENT: its cut values are missing"));
}

#[test]
fn a_move_that_needs_what_a_link_lacks_gets_no_statement() {
    let mut plan = made_up(1, 5);
    let column = plan.tables[0].table.columns[9].name.to_string();
    plan.tables[0].table.layout = format!("partition({column})").parse().unwrap();
    plan.settings =
        Settings { allow_replace: vec![plan.tables[0].name.clone()], ..Settings::default() };
    plan.rebuild_frontier();
    assert!(!ddl::script(&plan).contains("NO STATEMENT"));
    assert!(ddl::script(&reopened(&plan)).contains("NO STATEMENT"));
}

#[test]
fn a_disguise_leaves_no_name() {
    let link = exact(&made_up(6, 5), &Sharing { title: "Q3".into(), disguise: true });
    let Opened { title, plan } = open(&link).unwrap();
    let text = plan.tables.iter().map(|t| format!("{} {}", t.name, t.reason)).collect::<String>()
        + &ddl::script(&plan).replace("in order, in one session", "")
        + &format!("{:?}", plan.joins);
    assert!(WORDS.iter().all(|word| !text.contains(&format!("{word}_"))), "{text}");
    assert_eq!((title.as_str(), plan.tables[0].table.abridged), ("Q3", Some(Abridged::Disguised)));
}

#[test]
fn every_cut_and_every_changed_character_is_noticed() {
    let link = exact(&made_up(2, 6), &Sharing::default());
    for at in "plan=1.".len()..link.len() {
        let other = if &link[at..=at] == "A" { "B" } else { "A" };
        for damaged in [link[..at].to_owned(), format!("{}{other}{}", &link[..at], &link[at + 1..])]
        {
            assert!(matches!(open(&damaged), Err(LinkError::Damaged)), "{at}");
        }
    }
    assert!(matches!(open(&link.replace("=1.", "=2.")), Err(LinkError::Version(2))));
    assert!(open(&format!("https://example.org/x/#{}\r\n{}\n", &link[..40], &link[40..])).is_ok());
}

#[test]
fn a_link_that_swells_is_refused() {
    let link = envelope::seal(KIND, &"0".repeat(5 << 20));
    assert!(link.len() < MAX_CHARACTERS && matches!(open(&link), Err(LinkError::TooLarge)));
}
