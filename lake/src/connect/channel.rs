//! Calls to a Spark Connect server, and what their failures mean.

use std::cell::RefCell;
use std::error::Error as _;
use std::time::Duration;

use prost::Message;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::{self, ClientTlsConfig, Endpoint};
use tonic::{Code, Status, Streaming};

use super::address::{Address, TOKEN_VARIABLE};
use super::wire::{Empty, Request};
use crate::error::At;
use crate::{Error, Result};

const CONNECT_TIME: Duration = Duration::from_secs(15);
/// A server ends each stream after two minutes, so a longer silence is a dead connection.
const SILENCE: Duration = Duration::from_secs(150);
/// The server's own limit.
const MESSAGE_BYTES: usize = 128 << 20;
/// How Delta and Iceberg say that another writer came first, and that nothing was committed.
const CONFLICTS: [&str; 8] = [
    "DELTA_CONCURRENT",
    "DELTA_METADATA_CHANGED",
    "DELTA_PROTOCOL_CHANGED",
    "io.delta.exceptions.Concurrent",
    "CommitFailedException",
    "Found conflicting",
    "Found new conflicting",
    "Missing required files to delete",
];

pub struct Channel {
    pub address: Address,
    session: String,
    endpoint: Endpoint,
    connection: RefCell<Option<transport::Channel>>,
}

impl Channel {
    pub fn new(address: Address) -> Result<Self> {
        let scheme = if address.uses_tls { "https" } else { "http" };
        let place = &address.authority;
        let mut endpoint = Endpoint::from_shared(format!("{scheme}://{place}")).at(place)?;
        if address.uses_tls {
            let tls = ClientTlsConfig::new().with_native_roots().timeout(CONNECT_TIME);
            endpoint = endpoint.tls_config(tls).at(format!("TLS for {place}"))?;
        }
        Ok(Channel {
            session: address.session.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            endpoint: endpoint.connect_timeout(CONNECT_TIME),
            connection: RefCell::default(),
            address,
        })
    }

    /// The next call connects afresh.
    pub fn disconnect(&self) {
        self.connection.take();
    }

    pub async fn open<R: Request, T: Message + Default + 'static>(
        &self,
        request: R,
    ) -> Result<Streaming<T>, Status> {
        let connect = || self.endpoint.connect_lazy();
        let connection = self.connection.borrow_mut().get_or_insert_with(connect).clone();
        let mut grpc = Grpc::new(connection).max_decoding_message_size(MESSAGE_BYTES);
        let mut request = tonic::Request::new(request.signed(&self.session, &self.address.user));
        *request.metadata_mut() = self.address.headers.clone();
        let call = async {
            grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
            let (method, codec) =
                (PathAndQuery::from_static(R::METHOD), tonic_prost::ProstCodec::default());
            Ok(grpc.server_streaming(request, method, codec).await?.into_inner())
        };
        unless_silent(call).await
    }

    /// A call whose reply says nothing that lakeplan needs.
    pub async fn send(&self, request: impl Request) -> Result<(), Status> {
        let mut replies = self.open::<_, Empty>(request).await?;
        while unless_silent(replies.message()).await?.is_some() {}
        Ok(())
    }

    pub fn error(&self, status: &Status) -> Error {
        let message = self.address.without_secrets(&described(status));
        let details = String::from_utf8_lossy(status.details());
        let place = format!("sc://{}", self.address.authority);
        if matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied) {
            let advice = format!("give a valid token in the address, or in {TOKEN_VARIABLE}");
            Error::at(place, format!("access was refused ({message}); {advice}"))
        } else if is_dropped(status) || status.code() == Code::Unimplemented {
            let advice = "check the host, the port and use_ssl";
            Error::at(place, format!("no answer from Spark Connect ({message}); {advice}"))
        } else if CONFLICTS.iter().any(|sign| message.contains(sign) || details.contains(sign)) {
            Error::Conflict(message)
        } else {
            Error::Spark(message)
        }
    }
}

pub async fn unless_silent<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
    let answer = tokio::time::timeout(SILENCE, call).await;
    answer.unwrap_or_else(|_| Err(Status::unavailable("the server is silent")))
}

/// Whether the connection failed, rather than the statement.
pub fn is_dropped(status: &Status) -> bool {
    let signs = ["INVALID_CURSOR.DISCONNECTED", "protocol error", "Unexpected EOF decoding"];
    status.source().is_some()
        || status.code() == Code::Unavailable
        || signs.iter().any(|sign| status.message().contains(sign))
}

/// Without the plan or the stack trace that Spark appends.
fn described(status: &Status) -> String {
    let cause = std::iter::successors(status.source(), |error| (*error).source()).last();
    let text = cause.map_or(status.message().to_owned(), ToString::to_string);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let prose =
        lines.take_while(|line| !line.starts_with(['\'', '+', '=']) && !line.starts_with("at "));
    prose.take(3).collect::<Vec<_>>().join(" ")
}
