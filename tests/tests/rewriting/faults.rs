//! Whatever goes wrong, no row is lost or repeated.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use lakeplan_lake::{Lake, Options};
use lakeplan_planner::Plan;
use lakeplan_tests::cli::binary;
use serde_json::json;

use crate::support::{Subject, assert_refused, files_under, outcome};

#[test]
fn fifty_kills_change_no_row() {
    let subject = Subject::orders();
    let (rows, started) = (subject.rows(), Instant::now());
    subject.apply(&["--memory", "16MB"]).unwrap();
    let (whole_run, mut random) = (started.elapsed(), fastrand::Rng::with_seed(1));
    for _ in 0..50 {
        subject.rollback().unwrap();
        let mut running =
            subject.applying().args(["--memory", "16MB"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64(1.2 * random.f64()));
        running.kill().and_then(|()| running.wait()).unwrap();
        assert!(subject.rows() == rows);
    }
    subject.apply(&[]).unwrap();
    assert!(subject.rows() == rows);
}

#[test]
fn a_full_disk_leaves_the_table_as_it_was() {
    let subject = Subject::orders();
    let (rows, files) = (subject.rows(), files_under(&subject.table));
    let apply = "\"$0\" apply plan.json --yes --lake";
    // A small disk of its own where the system allows one, and else a limit on a file's size.
    let small_disk = "mkdir -p disk && mount -t tmpfs -o size=1600k none disk";
    let run = |program: &[&str], script: &str| {
        let mut command = Command::new(program[0]);
        command
            .args(&program[1..])
            .args(["-c", script])
            .arg(binary())
            .current_dir(subject.folder.path());
        command
    };
    let private = ["unshare", "-rm", "sh"];
    if run(&private, small_disk).output().is_ok_and(|output| output.status.success()) {
        let script = format!(
            "{small_disk} && cp -r t disk && {apply} disk/t; s=$?; rm -r t; cp -r disk/t .; exit $s"
        );
        assert_refused(outcome(&mut run(&private, &script)), "No space left");
        println!("tested on a full disk");
    }
    assert_refused(
        outcome(&mut run(&["sh"], &format!("trap '' XFSZ; ulimit -f 20; {apply} t"))),
        "too large",
    );
    assert!(subject.rows() == rows && files_under(&subject.table) == files);
}

#[test]
fn of_two_applies_at_once_one_commits() {
    let subject = Subject::orders();
    let (rows, files) = (subject.rows(), files_under(&subject.table).len());
    let running = [(); 2].map(|()| subject.applying().stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(running.map(|mut process| process.wait().unwrap().success()), [true; 2]);
    assert!(subject.version() == 1 && subject.rows() == rows);
    assert_eq!(files_under(&subject.table).len(), files + 1 + subject.actions(1, "add").len());
}

/// The other writer commits while the files are being rewritten.
fn race(
    subject: &Subject,
    other_writer: impl FnOnce() + Send,
) -> lakeplan_lake::Result<Option<u64>> {
    let plan =
        Plan::from_json(&fs::read_to_string(subject.folder.path().join("plan.json")).unwrap())
            .unwrap();
    let (lake, options) = (Lake::open(subject.table.to_str().unwrap())?, Options::default());
    let other_writer = std::sync::Mutex::new(Some(other_writer));
    let progress = |_| other_writer.lock().unwrap().take().into_iter().for_each(|write| write());
    Ok(lake.rewrite(&plan.tables[0], &plan.settings, &options)?.run(&progress)?.version)
}

#[test]
fn a_concurrent_append_survives_and_a_concurrent_delete_holds() {
    let subject = Subject::orders();
    let (files, mut expected) = (subject.actions(0, "add"), Vec::new());
    let version = race(&subject, || {
        let mut copy = files[0].clone();
        fs::copy(
            subject.table.join(copy["path"].as_str().unwrap()),
            subject.table.join("new.parquet"),
        )
        .unwrap();
        copy["path"] = "new.parquet".into();
        assert!(subject.commit(1, json!({"add": copy})));
        assert!(
            subject.commit(2, json!({"remove": {"path": files[3]["path"], "dataChange": true}}))
        );
        expected = subject.rows();
    });
    assert!(version.unwrap() == Some(3) && subject.rows() == expected);
    // The first attempt's files are gone: the rest is the old files, one appended and four commits.
    assert_eq!(
        files_under(&subject.table).len(),
        files.len() + 5 + subject.actions(3, "add").len()
    );
}

#[test]
fn a_replaced_table_is_refused_before_and_during_a_run() {
    let subject = Subject::orders();
    let (mut metadata, files) =
        (subject.actions(0, "metaData").remove(0), files_under(&subject.table).len());
    metadata["id"] = "another".into();
    let error =
        race(&subject, || assert!(subject.commit(1, json!({"metaData": metadata})))).unwrap_err();
    assert!(error.to_string().contains("replaced"), "{error}");
    assert_refused(subject.apply(&[]), "replaced");
    assert_eq!(files_under(&subject.table).len(), files + 1);
}

#[test]
fn a_changed_schema_and_v_order_are_refused() {
    let subject = Subject::orders();
    let metadata = subject.actions(0, "metaData").remove(0);
    let renamed = metadata["schemaString"].as_str().unwrap().replace("o_clerk", "clerk");
    let changes = [
        ("schemaString", json!(renamed), "schema has changed"),
        ("configuration", json!({"delta.parquet.vorder.enabled": "true"}), "V-Order"),
    ];
    for (version, (key, value, cause)) in (1..).zip(changes) {
        let mut changed = metadata.clone();
        changed[key] = value;
        subject.commit(version, json!({"metaData": changed}));
        assert_refused(subject.apply(&[]), cause);
    }
}

#[test]
fn rollback_refuses_once_an_earlier_file_is_gone() {
    let subject = Subject::orders();
    subject.apply(&[]).unwrap();
    fs::remove_file(subject.table.join(subject.actions(0, "add")[2]["path"].as_str().unwrap()))
        .unwrap();
    assert_refused(subject.rollback(), "VACUUM");
    assert_eq!(subject.version(), 1);
}
