//! What the user decides: whether to go ahead, when to stop, and how much to rewrite.

use std::fs;

use serde_json::json;

use crate::support::{Subject, files_under};

/// Runs `apply` on a terminal, and does `action` at its question.
fn at_the_prompt(subject: &Subject, action: &str) -> String {
    subject.python(&format!(
        "import os, pty, signal, subprocess, sys\n\
         ours, theirs = pty.openpty()\n\
         run = subprocess.Popen([sys.argv[1], 'apply', 'plan.json', '--lake', 't'], stdin=theirs, stdout=theirs, stderr=theirs)\n\
         os.close(theirs)\n\
         shown = b''\n\
         while b'[y/N]' not in shown: shown += os.read(ours, 4096)\n\
         {action}\n\
         try:\n  while part := os.read(ours, 4096): shown += part\n\
         except OSError: pass\n\
         print(shown.decode(), 'status', run.wait())"
    ))
}

#[test]
fn on_a_terminal_it_writes_only_after_a_yes() {
    let subject = Subject::orders();
    let files = files_under(&subject.table);
    let shown = at_the_prompt(&subject, r"os.write(ours, b'\n')");
    assert!(shown.contains("Nothing was written") && shown.contains("status 0"), "{shown}");

    let shown = at_the_prompt(&subject, r"run.send_signal(signal.SIGINT); os.write(ours, b'y\n')");
    assert!(!shown.contains("status 0") && files_under(&subject.table) == files, "{shown}");

    let shown = at_the_prompt(&subject, r"os.write(ours, b'Y\n')");
    assert!(shown.contains("100%") || shown.contains("committed version 1"), "{shown}");
    assert_eq!(subject.version(), 1);
}

#[test]
fn an_interrupt_removes_the_files_written_so_far() {
    let subject = Subject::orders();
    let files = files_under(&subject.table);
    let plan = fs::read_to_string(subject.folder.path().join("plan.json")).unwrap();
    let plan = lakeplan_planner::Plan::from_json(&plan).unwrap();
    let lake = lakeplan_lake::Lake::open(subject.table.to_str().unwrap()).unwrap();
    let options = lakeplan_lake::Options::default();
    let once_it_has_written = |_| {
        let has_written = files_under(&subject.table).len() > files.len();
        options.interrupt.fetch_or(has_written, std::sync::atomic::Ordering::Relaxed);
    };
    let outcome =
        lake.rewrite(&plan.tables[0], &plan.settings, &options).unwrap().run(&once_it_has_written);
    assert!(matches!(outcome, Err(lakeplan_lake::Error::Interrupted)));
    assert_eq!(files_under(&subject.table), files);
}

#[test]
fn a_changed_table_is_priced_again_and_kept_if_the_gain_is_gone() {
    let subject = Subject::orders();
    subject.commit(1, json!({"commitInfo": {"operation": "WRITE"}}));
    let log = subject.folder.path().join("log.sql");
    // The files are in the order of this key, which the layout would undo.
    fs::write(&log, "SELECT * FROM t WHERE o_orderkey = 7").unwrap();
    let kept = subject.apply(&["--log", "log.sql"]).unwrap();
    assert!(kept["version"].is_null() && kept["note"].as_str().unwrap().contains("kept"), "{kept}");

    fs::write(&log, "SELECT * FROM t WHERE o_custkey = 7").unwrap();
    assert_eq!(subject.apply(&["--log", "log.sql"]).unwrap()["version"], 2);
}

#[test]
fn a_plan_for_recent_partitions_leaves_the_others() {
    let subject = Subject::empty();
    subject.python(
        "import deltalake, pyarrow\n\
         rows = pyarrow.table({'day': [n % 12 for n in range(6000)], 'k': range(6000)})\n\
         deltalake.write_deltalake('t', rows, partition_by=['day'])",
    );
    let rows = subject.rows();
    subject.plan("partition(day) + zorder(k)", "1KB");
    subject.edit_layout("from_partition", "9");
    subject.apply(&[]).unwrap();
    let day = |remove: &serde_json::Value| remove["partitionValues"]["day"].as_str()?.parse().ok();
    let mut days: Vec<u32> = subject.actions(1, "remove").iter().filter_map(day).collect();
    days.sort_unstable();
    assert!(days == [9, 10, 11] && subject.rows() == rows, "{days:?}");
}

#[test]
fn a_large_checkpoint_gives_every_row_and_a_fair_part_of_the_bounds() {
    let subject = Subject::orders();
    let add = subject.actions(0, "add").remove(0);
    let file = |n: u64| {
        let bound = json!({"o_orderkey": n});
        let stats = json!({"numRecords": n, "minValues": bound, "maxValues": bound}).to_string();
        let (path, time) = (format!("{n}.parquet"), add["modificationTime"].as_u64().unwrap() + n);
        let add = json!({"path": path, "size": 9, "stats": stats, "modificationTime": time,
            "partitionValues": {}, "dataChange": true});
        format!("{}\n", json!({"add": add}))
    };
    fs::write(subject.commit_path(1), (1..=5000).map(file).collect::<String>()).unwrap();
    subject.python("import deltalake; deltalake.DeltaTable('t').create_checkpoint()");
    let lake = lakeplan_lake::Lake::open(subject.table.to_str().unwrap()).unwrap();
    let wanted = lakeplan_lake::Wanted { files: 500, reads_data: false, ..Default::default() };
    let table = lake.statistics(&wanted).unwrap().statistics.tables.remove(0);
    assert_eq!(table.rows, 30_000 + 5000 * 5001 / 2);
    let files = table.files.unwrap();
    assert!(files.column(&"o_orderkey".into()).unwrap().min.iter().all(|min| min.is_some()));
    let early = files.rows.iter().filter(|rows| **rows <= 2500).count();
    assert!(files.rows.len() >= 490 && (240..260).contains(&early), "{early}");
}
