//! The fields of one run, under the names that each export gives them, in JSON or CSV alike.

use std::borrow::Cow;

use serde_json::Value;

use crate::sql::text::{bind, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Sql,
    Time,
    Count,
    Milliseconds,
    Seconds,
    Catalog,
    Schema,
    Status,
    Cached,
    FileBytes,
    ReadBytes,
    Files,
    Id,
    Parameters,
    Prepared,
    /// An object whose own fields count.
    Group,
    /// A list of runs, as a page of an API has.
    Page,
}

/// Calls `use_key` with `name` in lower case, without its spaces and punctuation.
pub fn normalised<T>(name: &str, use_key: impl FnOnce(&[u8]) -> T) -> T {
    let (mut key, mut length) = ([0; 32], 0);
    for byte in name.bytes().filter(u8::is_ascii_alphanumeric).take(key.len()) {
        key[length] = byte.to_ascii_lowercase();
        length += 1;
    }
    use_key(&key[..length])
}

impl Field {
    /// The field that `name` stands for, and its rank: of two names, the lower rank wins.
    pub fn named(name: &str) -> Option<(Field, u8)> {
        normalised(name, |key| {
            Some(match key {
                b"sql" | b"statementtext" | b"querytext" | b"sqltext" => (Field::Sql, 0),
                b"querystring" | b"sqlstatement" | b"sqlquery" => (Field::Sql, 1),
                b"query" | b"statement" => (Field::Sql, 2),
                b"time"
                | b"starttime"
                | b"querystarttimems"
                | b"createtime"
                | b"submissiondatetime"
                | b"created" => (Field::Time, 0),
                b"timestamp" | b"started" | b"startedat" | b"executedat" | b"querystarttime"
                | b"eventtime" => (Field::Time, 1),
                b"date" | b"datetime" | b"ts" | b"endtime" | b"createdat" | b"submittime" => {
                    (Field::Time, 2)
                }
                b"count" | b"runs" | b"calls" | b"executions" | b"executioncount" => {
                    (Field::Count, 0)
                }
                b"durationms" | b"totaldurationms" | b"totalexecutiontimeinmillis" => {
                    (Field::Milliseconds, 0)
                }
                b"duration" | b"totaltimems" | b"elapsedms" | b"totalelapsedtimems" => {
                    (Field::Milliseconds, 1)
                }
                b"executiondurationms" | b"executiontimems" | b"engineexecutiontimeinmillis" => {
                    (Field::Milliseconds, 2)
                }
                b"walltime" | b"durations" | b"durationseconds" => (Field::Seconds, 0),
                b"catalog" | b"catalogname" => (Field::Catalog, 0),
                b"schema" | b"schemaname" => (Field::Schema, 0),
                b"database" | b"databasename" => (Field::Schema, 1),
                b"executionstatus" | b"querystate" | b"state" => (Field::Status, 0),
                b"status" => (Field::Status, 1),
                b"fromresultcache" | b"resultfromcache" | b"reusedpreviousresult" | b"cached" => {
                    (Field::Cached, 0)
                }
                b"readfilesbytes" | b"filebytes" => (Field::FileBytes, 0),
                b"readbytes" | b"physicalinputbytes" | b"datascannedinbytes" | b"bytesscanned" => {
                    (Field::ReadBytes, 0)
                }
                b"readfiles" | b"readfilescount" => (Field::Files, 0),
                b"statementid" | b"queryid" | b"queryexecutionid" => (Field::Id, 0),
                b"queryparameters" | b"executionparameters" | b"parameters" => {
                    (Field::Parameters, 0)
                }
                b"preparedquery" => (Field::Prepared, 0),
                b"metadata"
                | b"statistics"
                | b"context"
                | b"metrics"
                | b"queryexecution"
                | b"queryexecutioncontext"
                | b"resultreuseinformation"
                | b"eventpayload" => (Field::Group, 0),
                b"res" | b"queryexecutions" | b"queries" => (Field::Page, 0),
                _ => return None,
            })
        })
    }
}

#[derive(Default)]
pub struct Fields<'a>([Option<(u8, Cow<'a, str>)>; Field::Group as usize]);

impl<'a> Fields<'a> {
    pub fn set(&mut self, (field, rank): (Field, u8), value: Cow<'a, str>) {
        let is_blank = || {
            ["", "null", "n/a", "na", "-", "\\N"]
                .iter()
                .any(|blank| value.trim().eq_ignore_ascii_case(blank))
        };
        if let Some(slot) = self.0.get_mut(field as usize)
            && slot.as_ref().is_none_or(|(known, _)| rank < *known)
            && (field == Field::Sql || !is_blank())
        {
            *slot = Some((rank, value));
        }
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        self.0.get(field as usize)?.as_ref().map(|(_, value)| value.trim())
    }

    pub fn into_owned(self) -> Fields<'static> {
        Fields(self.0.map(|slot| slot.map(|(rank, value)| (rank, value.into_owned().into()))))
    }

    /// Why the run read nothing that a layout could have changed.
    pub fn why_left_out(&self) -> Option<&'static str> {
        let by_status = self.get(Field::Status).and_then(|status| {
            normalised(status, |status| match status {
                b"failed" | b"fail" | b"failure" | b"error" | b"failing" => Some("failed"),
                b"canceled" | b"cancelled" | b"aborted" | b"killed" => Some("cancelled"),
                b"queued"
                | b"running"
                | b"planning"
                | b"starting"
                | b"started"
                | b"compiling"
                | b"compiled"
                | b"dispatching"
                | b"waitingforresources"
                | b"pending"
                | b"blocked" => Some(super::intake::UNFINISHED),
                _ => None,
            })
        });
        let is_cached =
            |flag| normalised(flag, |flag| matches!(flag, b"true" | b"1" | b"yes" | b"t" | b"y"));
        by_status.or_else(|| {
            self.get(Field::Cached).is_some_and(is_cached).then_some("answered from a cache")
        })
    }

    /// `sql` with the logged values of its parameters.
    pub fn bind_parameters(&self, sql: &str) -> Option<String> {
        let values: Value = serde_json::from_str(self.get(Field::Parameters)?).ok()?;
        // Athena logs each value as SQL text.
        let is_sql = values.is_array() && self.get(Field::Id).is_some();
        Some(bind(sql, |name, position| {
            let named = values.get("named_parameters").unwrap_or(&values).get(name);
            let index =
                name.parse::<usize>().map_or(Some(position), |number| number.checked_sub(1))?;
            match named.or_else(|| values.get("pos_parameters").unwrap_or(&values).get(index))? {
                Value::String(text) if is_sql => Some(as_sql(text)),
                value => literal(value),
            }
        }))
    }
}

/// Athena takes a bare word as a string.
fn as_sql(text: &str) -> String {
    if text.contains(['\'', '(']) || text.parse::<f64>().is_ok() {
        text.to_owned()
    } else {
        quoted(text)
    }
}

/// Databricks wraps a value in a description of its type, which differs between exports.
fn literal(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(quoted(text)),
        Value::Null | Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) => {
            Some(items.iter().map(literal).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Object(fields) => {
            let holds_it =
                |key: &str| key.ends_with("value") || ["exprs", "literal"].contains(&key);
            let mut wrapped =
                fields.iter().filter(|(key, value)| holds_it(key) && !value.is_null());
            wrapped.find_map(|(_, value)| literal(value))
        }
    }
}
