//! The fields of Spark Connect's messages that lakeplan uses, numbered as in Spark's `base.proto`.
//!
//! They are written out because generating them takes `protoc`, which `cargo install` lacks. A
//! field of a `oneof` is encoded like an optional one.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Message)]
pub struct Text {
    #[prost(string, tag = "1")]
    pub text: String,
}

#[derive(Clone, Message)]
pub struct Empty {}

/// Declares a request. Each starts with its session and its user.
macro_rules! request {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Message)]
        pub struct $name {
            #[prost(string, tag = "1")]
            pub session_id: String,
            #[prost(message, optional, tag = "2")]
            pub user_context: Option<Text>,
            $($fields)*
        }

        impl Request for $name {
            const METHOD: &str = concat!("/spark.connect.SparkConnectService/", stringify!($name));

            fn signed(self, session: &str, user: &str) -> Self {
                let mut request = self;
                request.session_id = session.to_owned();
                request.user_context = Some(Text { text: user.to_owned() });
                request
            }
        }
    };
}

pub trait Request: Message + 'static {
    const METHOD: &str;

    fn signed(self, session: &str, user: &str) -> Self;
}

request!(ReleaseSession {});

request!(ExecutePlan {
    #[prost(message, optional, tag = "3")]
    pub plan: Option<Plan>,
    #[prost(string, tag = "4")]
    pub client_type: String,
    #[prost(message, optional, tag = "5")]
    pub request_options: Option<RequestOption>,
    #[prost(string, tag = "6")]
    pub operation_id: String,
    #[prost(string, optional, tag = "8")]
    pub observed_session_id: Option<String>,
});

#[derive(Clone, Message)]
pub struct Plan {
    #[prost(message, optional, tag = "1")]
    pub root: Option<Relation>,
}

#[derive(Clone, Message)]
pub struct Relation {
    #[prost(message, optional, tag = "10")]
    pub sql: Option<Text>,
}

#[derive(Clone, Message)]
pub struct RequestOption {
    #[prost(message, optional, tag = "1")]
    pub reattach_options: Option<ReattachOptions>,
}

#[derive(Clone, Message)]
pub struct ReattachOptions {
    #[prost(bool, tag = "1")]
    pub reattachable: bool,
}

request!(ReattachExecute {
    #[prost(string, tag = "3")]
    pub operation_id: String,
    #[prost(string, optional, tag = "5")]
    pub last_response_id: Option<String>,
});

#[derive(Clone, Message)]
pub struct ExecutePlanResponse {
    #[prost(message, optional, tag = "2")]
    pub arrow_batch: Option<ArrowBatch>,
    #[prost(string, tag = "13")]
    pub response_id: String,
    #[prost(message, optional, tag = "14")]
    pub result_complete: Option<Empty>,
    #[prost(string, tag = "15")]
    pub server_side_session_id: String,
}

#[derive(Clone, Message)]
pub struct ArrowBatch {
    #[prost(bytes = "bytes", tag = "2")]
    pub data: Bytes,
}

request!(ReleaseExecute {
    #[prost(string, tag = "3")]
    pub operation_id: String,
    #[prost(message, optional, tag = "5")]
    pub release_all: Option<Empty>,
});

/// `INTERRUPT_TYPE_OPERATION_ID`
pub const BY_OPERATION_ID: i32 = 3;

request!(Interrupt {
    #[prost(int32, tag = "4")]
    pub interrupt_type: i32,
    #[prost(string, tag = "6")]
    pub operation_id: String,
});

request!(Config {
    #[prost(message, optional, tag = "3")]
    pub operation: Option<ConfigOperation>,
    #[prost(string, tag = "4")]
    pub client_type: String,
});

#[derive(Clone, Message)]
pub struct ConfigOperation {
    #[prost(message, optional, tag = "1")]
    pub set: Option<Pairs>,
}

#[derive(Clone, Message)]
pub struct Pairs {
    #[prost(message, optional, tag = "1")]
    pub pair: Option<KeyValue>,
}

#[derive(Clone, Message)]
pub struct KeyValue {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, optional, tag = "2")]
    pub value: Option<String>,
}
