//! A real S3 server on loopback. Its key and its secret are both `test`.

#![allow(clippy::unwrap_used)]

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::spark::cache;

pub struct S3 {
    pub port: u16,
    filer_port: u16,
    server: Child,
}

impl S3 {
    /// `None` if SeaweedFS is not installed. Every address is given, and it reports to no one.
    pub fn start(folder: &Path) -> Option<Self> {
        let services = ["master", "volume", "filer", "s3"]
            .map(|name| [format!("-{name}.port"), format!("-{name}.port.grpc")]);
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let installed = cache().join("seaweedfs/bin/weed");
        let flags = [
            "server -s3 -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false",
            "-s3.port.iceberg=0 -master.volumeSizeLimitMB=64 -volume.max=30 -volume.minFreeSpace=0",
        ];
        let server = Command::new(if installed.exists() { installed } else { "weed".into() })
            .args(flags.iter().flat_map(|flags| flags.split(' ')))
            .args(services.iter().flatten().zip(ports).map(|(flag, port)| format!("{flag}={port}")))
            .envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")])
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let mut s3 = S3 { port: ports[6], filer_port: ports[4], server: server.ok()? };
        while TcpStream::connect(("127.0.0.1", s3.port)).is_err() {
            assert!(s3.server.try_wait().unwrap().is_none(), "SeaweedFS has stopped");
            std::thread::sleep(Duration::from_millis(100));
        }
        Some(s3)
    }

    /// `key` begins with its bucket, which is made if it is missing.
    pub fn upload(&self, file: &Path, key: &str) {
        let url = format!("http://127.0.0.1:{}/buckets/{key}", self.filer_port);
        let flags = "-fsS --noproxy * --retry 90 --retry-delay 1 --retry-all-errors -T";
        let upload = Command::new("curl").args(flags.split(' ')).arg(file).arg(url).output();
        assert!(upload.unwrap().status.success());
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
