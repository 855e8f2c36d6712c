//! `sc://host:port/catalog.schema;key=value`. No error here repeats a value, which may be secret.

use std::net::IpAddr;

use lakeplan_planner::Name;
use percent_encoding::percent_decode_str;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue, MetadataMap};

use crate::{Error, Result};

const SCHEME: &str = "sc://";
/// The variable that Spark's own clients read.
pub const TOKEN_VARIABLE: &str = "SPARK_CONNECT_AUTHENTICATE_TOKEN";
/// Databricks' serverless compute finds a session by this header.
const SESSION_HEADER: &str = "x-databricks-session-id";
const HIDDEN: &str = "***";

pub struct Address {
    /// `host:port`.
    pub authority: String,
    pub uses_tls: bool,
    /// The catalog, schema or table that the lake is limited to. It may have no parts.
    pub within: Name,
    pub user: String,
    pub user_agent: String,
    pub session: Option<String>,
    pub headers: MetadataMap,
    secrets: Vec<String>,
}

pub fn is_address(text: &str) -> bool {
    text.trim_start().get(..SCHEME.len()).is_some_and(|start| start.eq_ignore_ascii_case(SCHEME))
}

/// `text` without the parameters of any address in it, however mistyped the address is.
pub fn hide_tokens(text: &str) -> String {
    let pattern = regex::Regex::new(r#"(?i)(sc:/+[^;\s]*;|[;?&]token=)[^\s'"`]+"#);
    pattern.map_or(HIDDEN.into(), |pattern| pattern.replace_all(text, "${1}***").into_owned())
}

fn malformed(problem: &str) -> Error {
    Error::Refused(format!(
        "the Spark Connect address {problem}; write it as sc://host:port, with parameters such as \
         use_ssl=true after it, each behind a semicolon"
    ))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Address {
    /// `usual_token` serves if the address has none.
    pub fn parse(text: &str, usual_token: Option<String>) -> Result<Self> {
        let mut parts = text.trim().get(SCHEME.len()..).unwrap_or_default().split(';');
        let place = parts.next().unwrap_or_default();
        let (authority, path) = place.split_once('/').unwrap_or((place, ""));
        let url = url::Url::parse(&format!("{SCHEME}{authority}")).ok();
        let url = url.filter(|_| !place.contains(['?', '#', '@', '=']));
        let host = url.as_ref().and_then(|url| url.host_str()).filter(|host| !host.is_empty());
        let host = host.ok_or_else(|| malformed("has no valid host and port"))?.to_lowercase();
        let path = decoded(path.trim_end_matches('/'));
        let mut address = Address {
            authority: String::new(),
            uses_tls: false,
            within: if path.is_empty() { Name::default() } else { path.into() },
            user: "lakeplan".into(),
            user_agent: concat!("lakeplan/", env!("CARGO_PKG_VERSION")).into(),
            session: None,
            headers: MetadataMap::new(),
            secrets: Vec::new(),
        };
        let (mut token, mut tls, mut is_databricks) = (usual_token, None, false);
        for parameter in parts.filter(|part| !part.is_empty()) {
            let (key, value) = parameter
                .split_once('=')
                .ok_or_else(|| malformed("has a parameter with no `=`"))?;
            let (key, value) = (key.trim().to_lowercase(), decoded(value));
            is_databricks |= key.starts_with("x-databricks-");
            match key.as_str() {
                "token" => token = Some(value),
                "use_ssl" => {
                    let flag = value.to_lowercase().parse();
                    tls = Some(flag.map_err(|_| malformed("needs true or false for use_ssl"))?);
                }
                "user_id" => address.user = value,
                "user_agent" => address.user_agent = value,
                // Settings are changed, so another client's session is never joined.
                "session_id" => {}
                key if key.starts_with("grpc_") => {}
                key => address.add_header(key, value)?,
            }
        }
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        if let Some(token) = token {
            address.add_header("authorization", format!("Bearer {token}"))?;
            address.secrets.push(token);
        }
        let needs_tls = address.headers.contains_key("authorization") && !is_loopback(&host);
        address.uses_tls = tls.unwrap_or(needs_tls);
        if needs_tls && !address.uses_tls {
            return Err(Error::Refused(format!(
                "a token is sent to {host} only over TLS; take use_ssl=false out of the address"
            )));
        }
        let usual_port = if is_databricks { 443 } else { 15002 };
        address.authority =
            format!("{host}:{}", url.and_then(|url| url.port()).unwrap_or(usual_port));
        Ok(address)
    }

    fn add_header(&mut self, key: &str, text: String) -> Result<()> {
        let header =
            key.parse::<AsciiMetadataKey>().ok().zip(text.parse::<AsciiMetadataValue>().ok());
        let (name, mut value) =
            header.ok_or_else(|| malformed("has a token or parameter that cannot be a header"))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        if key == SESSION_HEADER {
            self.session = Some(text);
        } else if !key.starts_with("x-databricks-") && text.len() >= 8 {
            self.secrets.push(text);
        }
        Ok(())
    }

    /// A server or a proxy may quote the headers that it was sent.
    pub fn without_secrets(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}

fn is_loopback(host: &str) -> bool {
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_turns_tls_on_except_on_this_machine() {
        for (text, authority, uses_tls) in [
            ("sc://example.invalid", "example.invalid:15002", false),
            ("SC://example.invalid:1/;token=abc==", "example.invalid:1", true),
            (
                "sc://example.invalid/;token=a;x-databricks-cluster-id=1",
                "example.invalid:443",
                true,
            ),
            ("sc://[::1]:2;token=a", "[::1]:2", false),
            ("sc://localhost/ice.db;use_ssl=TRUE;", "localhost:15002", true),
        ] {
            let address = Address::parse(text, None).unwrap();
            assert_eq!((address.authority.as_str(), address.uses_tls), (authority, uses_tls));
        }
    }

    #[test]
    fn a_bad_address_is_refused_without_its_token() {
        for text in [
            "sc://example.invalid/;token=SECRET;use_ssl=false",
            "sc://example.invalid/?token=SECRET",
            "sc://example.invalid/token=SECRET",
            "sc://me:SECRET@example.invalid",
            "sc://example.invalid:SECRET",
            "sc://;token=SECRET",
            "sc://example.invalid/;SECRET",
            "sc://example.invalid/;token=SECRET%0Ax",
        ] {
            let error = Address::parse(text, None).err().unwrap().to_string();
            assert!(!error.contains("SECRET"), "{error}");
        }
    }

    #[test]
    fn a_mistyped_address_is_shown_without_its_token() {
        for text in ["cannot open sc:/host/;a=b;token=SECRET: no", "'spark://host/;TOKEN=SECRET'"] {
            assert!(!hide_tokens(text).contains("SECRET") && hide_tokens(text).contains("host"));
        }
    }
}
