//! Runs one statement at a time, through dropped connections, until it ends or is cancelled.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use bytes::Bytes;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};
use tonic::{Code, Status};

use super::address::Address;
use super::channel::{Channel, is_dropped, unless_silent};
use super::{rows, wire};
use crate::error::At;
use crate::{Error, Result};

/// These waits add up to the five minutes for which a server keeps a statement that nobody follows.
const MAX_RECONNECTS: u32 = 32;
/// A request to cancel may overtake its statement, so it is sent again each second.
const CANCEL_SECONDS: u32 = 30;
/// How long tidying up may take.
const FAREWELL: Duration = Duration::from_secs(3);

/// What a signal handler and a lake share.
#[derive(Clone, Debug)]
pub struct Interrupt {
    /// Set it to stop the work.
    pub is_requested: Arc<AtomicBool>,
    /// Nothing is under way that must be stopped in good order, so the process may just end.
    pub is_idle: Arc<AtomicBool>,
}

impl Default for Interrupt {
    fn default() -> Self {
        Interrupt { is_requested: Arc::default(), is_idle: Arc::new(true.into()) }
    }
}

pub struct Session {
    channel: Channel,
    interrupt: Interrupt,
    /// By it the server notices that it has lost the session, and with it the settings.
    server_id: RefCell<Option<String>>,
    runtime: Runtime,
}

/// What has arrived of one statement's result.
#[derive(Default)]
struct Received {
    last_response: Option<String>,
    batches: Vec<Bytes>,
    is_complete: bool,
}

/// Twice as long each time, from 0.1 s to 13 s, less a random part.
pub fn pause(failures: u32) -> Duration {
    let longest = 100 << failures.min(7);
    Duration::from_millis(longest - fastrand::u64(..longest / 4))
}

impl Session {
    pub fn open(address: Address, interrupt: Interrupt) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let session = Session {
            channel: Channel::new(address)?,
            interrupt,
            server_id: RefCell::default(),
            runtime: runtime.at("Spark Connect")?,
        };
        // A wrong address fails here and at once, where later calls wait for the server.
        session.set_within(0, "spark.sql.variable.substitute", "false")?;
        session.set("spark.sql.parser.escapedStringLiterals", "false")?;
        session.set("spark.sql.execution.arrow.useLargeVarTypes", "false")?;
        Ok(session)
    }

    pub fn address(&self) -> &Address {
        &self.channel.address
    }

    /// Passes over a setting that the server does not let clients change.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.set_within(MAX_RECONNECTS, key, value)
    }

    fn set_within(&self, reconnects: u32, key: &str, value: &str) -> Result<()> {
        let pair = Some(wire::KeyValue { key: key.into(), value: Some(value.into()) });
        let request = wire::Config {
            operation: Some(wire::ConfigOperation { set: Some(wire::Pairs { pair }) }),
            client_type: self.address().user_agent.clone(),
            ..Default::default()
        };
        let mut failures = 0;
        loop {
            match self.runtime.block_on(self.channel.send(request.clone())) {
                Err(status) if is_dropped(&status) && failures < reconnects => {
                    self.runtime.block_on(self.reconnect(&mut failures))
                }
                Err(status) if is_dropped(&status) || status.code() != Code::Internal => {
                    return Err(self.channel.error(&status));
                }
                _ => return Ok(()),
            }
        }
    }

    /// Each row as an object. Times are microseconds.
    pub fn rows(&self, sql: &str) -> Result<Vec<Value>> {
        rows::as_json(&self.run(sql)?)
    }

    /// The first row, or null.
    pub fn row(&self, sql: &str) -> Result<Value> {
        Ok(self.rows(sql)?.into_iter().next().unwrap_or_default())
    }

    pub fn run(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        if self.is_interrupted() {
            return Err(Error::Cancelled);
        }
        let was_idle = self.interrupt.is_idle.swap(false, Ordering::SeqCst);
        let received = self.runtime.block_on(self.execute(sql));
        self.interrupt.is_idle.store(was_idle, Ordering::SeqCst);
        let mut batches = Vec::new();
        for bytes in received? {
            let reader = StreamReader::try_new(bytes.as_ref(), None)?;
            batches.push(RecordBatch::new_empty(reader.schema()));
            batches.extend(reader.collect::<Result<Vec<_>, _>>()?);
        }
        Ok(batches)
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_requested.load(Ordering::SeqCst)
    }

    async fn execute(&self, sql: &str) -> Result<Vec<Bytes>> {
        let operation_id = uuid::Uuid::new_v4().to_string();
        let outcome = tokio::select! {
            outcome = self.follow(sql, &operation_id) => outcome,
            () = self.cancel_when_asked(&operation_id) => return Err(Error::Lost(
                "interrupted, and Spark has not confirmed that it cancelled the statement".into()
            )),
        };
        let release_all = Some(wire::Empty {});
        let release = wire::ReleaseExecute { operation_id, release_all, ..Default::default() };
        let _ = timeout(FAREWELL, self.channel.send(release)).await;
        outcome.map_err(|status| match self.channel.error(&status) {
            error if is_dropped(&status) => Error::Lost(error.to_string()),
            _ if self.is_interrupted() => Error::Cancelled,
            error => error,
        })
    }

    /// Sends the statement again only if the server says that it never had it.
    async fn follow(&self, sql: &str, operation_id: &str) -> Result<Vec<Bytes>, Status> {
        let (mut received, mut to_send, mut failures) = (Received::default(), Some(sql), 0);
        while !received.is_complete {
            let before = received.last_response.clone();
            let ending = self.listen(to_send.take(), operation_id, &mut received).await;
            if received.last_response != before {
                failures = 0;
            }
            match ending {
                // The server ends a long statement's stream now and then.
                Ok(()) => failures = 0,
                Err(status) if failures == MAX_RECONNECTS => return Err(status),
                Err(status) if is_dropped(&status) => self.reconnect(&mut failures).await,
                Err(status)
                    if received.last_response.is_none()
                        && status.message().contains("OPERATION_NOT_FOUND") =>
                {
                    (to_send, failures) = (Some(sql), failures + 1);
                }
                Err(status) => return Err(status),
            }
        }
        Ok(received.batches)
    }

    /// Reads one stream, which starts the statement if `sql` is given.
    async fn listen(
        &self,
        sql: Option<&str>,
        operation_id: &str,
        received: &mut Received,
    ) -> Result<(), Status> {
        let (operation_id, last_response_id) =
            (operation_id.into(), received.last_response.clone());
        let mut stream: tonic::Streaming<wire::ExecutePlanResponse> = match sql {
            Some(sql) => self.channel.open(self.start(sql, operation_id)).await?,
            None => {
                let request =
                    wire::ReattachExecute { operation_id, last_response_id, ..Default::default() };
                self.channel.open(request).await?
            }
        };
        while !received.is_complete
            && let Some(response) = unless_silent(stream.message()).await?
        {
            received.last_response = Some(response.response_id);
            received.batches.extend(response.arrow_batch.map(|batch| batch.data));
            received.is_complete = response.result_complete.is_some();
            if !response.server_side_session_id.is_empty() {
                self.server_id.replace(Some(response.server_side_session_id));
            }
        }
        Ok(())
    }

    fn start(&self, sql: &str, operation_id: String) -> wire::ExecutePlan {
        let root = Some(wire::Relation { sql: Some(wire::Text { text: sql.into() }) });
        let reattach_options = Some(wire::ReattachOptions { reattachable: true });
        wire::ExecutePlan {
            plan: Some(wire::Plan { root }),
            client_type: self.address().user_agent.clone(),
            request_options: Some(wire::RequestOption { reattach_options }),
            operation_id,
            observed_session_id: self.server_id.borrow().clone(),
            ..Default::default()
        }
    }

    async fn reconnect(&self, failures: &mut u32) {
        self.channel.disconnect();
        sleep(pause(*failures)).await;
        *failures += 1;
    }

    /// Ends only if the statement has gone on for long after that.
    async fn cancel_when_asked(&self, operation_id: &str) {
        while !self.is_interrupted() {
            sleep(Duration::from_millis(50)).await;
        }
        let request = wire::Interrupt {
            interrupt_type: wire::BY_OPERATION_ID,
            operation_id: operation_id.into(),
            ..Default::default()
        };
        for _ in 0..CANCEL_SECONDS {
            let _ = timeout(FAREWELL, self.channel.send(request.clone())).await;
            sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A session that the address names is the user's to end.
        if self.address().session.is_none() && self.server_id.borrow().is_some() {
            let release = self.channel.send(wire::ReleaseSession::default());
            let _ = self.runtime.block_on(async { timeout(FAREWELL, release).await });
        }
    }
}
