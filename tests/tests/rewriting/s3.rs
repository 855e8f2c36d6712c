//! A real S3 server on loopback, reached through a relay that can lose a commit's reply.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use lakeplan_tests::s3::S3;

use crate::support::{Subject, assert_refused, command, files_under, outcome, rows_at};

#[derive(Default)]
struct Faults {
    /// The next commit reaches the server, and the client is told that it failed.
    loses_reply: AtomicBool,
    /// Every put succeeds, as on a store that knows no conditions.
    ignores_conditions: AtomicBool,
    saw_multipart: AtomicBool,
}

fn relay(server: u16, faults: Arc<Faults>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let pump = |mut from: TcpStream,
                mut to: TcpStream,
                mut edit: Box<dyn FnMut(Vec<u8>) -> Vec<u8> + Send>| {
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let _ = to.write_all(&edit(buffer[..length].to_vec()));
            }
            let _ = to.shutdown(Shutdown::Both);
        })
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = TcpStream::connect(("127.0.0.1", server)).unwrap();
            let doomed = Arc::new(AtomicBool::new(false));
            let (faults, doom, replying) = (faults.clone(), doomed.clone(), faults.clone());
            pump(
                client.try_clone().unwrap(),
                upstream.try_clone().unwrap(),
                Box::new(move |request| {
                    doom.fetch_or(
                        request.starts_with(b"PUT /lake/t/_delta_log/")
                            && faults.loses_reply.swap(false, SeqCst),
                        SeqCst,
                    );
                    let is_multipart = request.starts_with(b"POST /lake/t/part-");
                    faults.saw_multipart.fetch_or(is_multipart, SeqCst);
                    request
                }),
            );
            let success =
                b"HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
            let failure =
                b"HTTP/1.1 504 Gateway Timeout\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
            pump(
                upstream,
                client,
                Box::new(move |reply| match reply.starts_with(b"HTTP/1.1 412") {
                    _ if doomed.load(SeqCst) => failure.to_vec(),
                    true if replying.ignores_conditions.load(SeqCst) => success.to_vec(),
                    _ => reply,
                }),
            );
        }
    });
    port
}

#[test]
fn a_table_on_s3_is_rewritten_once_though_the_reply_is_lost() {
    // One file of 20 MB, which is uploaded in parts.
    let subject = Subject::empty();
    subject.python(
        "import deltalake, pyarrow, random\n\
         rows = {'k': range(20_000), 'noise': [random.randbytes(1000) for _ in range(20_000)]}\n\
         deltalake.write_deltalake('t', pyarrow.table(rows))",
    );
    subject.plan("liquid(k)", "1GB");
    let Some(s3) = S3::start(subject.folder.path()) else {
        return println!("skipped: SeaweedFS is not installed");
    };
    for file in files_under(&subject.table) {
        s3.upload(&subject.table.join(&file), &format!("lake/t/{}", file.display()));
    }
    let faults = Arc::new(Faults::default());
    let endpoint = format!("http://127.0.0.1:{}", relay(s3.port, faults.clone()));
    let settings = [
        ("AWS_ENDPOINT", endpoint.as_str()),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ];
    let run = |words| outcome(command(subject.folder.path(), words).env_clear().envs(settings));
    let found = run("stats s3://lake").unwrap()["tables"][0].take();
    assert!(found["location"] == "s3://lake/t" && found["sample"]["rows"] == 20_000);

    assert_refused(run("apply plan.json --lake s3://lake/t --yes"), "conditional put");
    let apply = "apply plan.json --lake s3://lake/t --yes --s3-writers-safe";
    faults.ignores_conditions.store(true, SeqCst);
    assert_refused(run(apply), "ignores conditional writes");
    faults.ignores_conditions.store(false, SeqCst);

    faults.loses_reply.store(true, SeqCst);
    assert_eq!(run(apply).unwrap()["tables"][0]["version"], 1);
    assert!(!faults.loses_reply.load(SeqCst) && faults.saw_multipart.load(SeqCst));
    assert!(rows_at("s3://lake/t/", &settings) == subject.rows());

    let undone = run("rollback plan.json --lake s3://lake --yes --s3-writers-safe").unwrap();
    assert!(
        undone["tables"][0]["version"] == 2 && rows_at("s3://lake/t/", &settings) == subject.rows()
    );
}
