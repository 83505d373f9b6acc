//! Query parameters and paging. A parameter that nobody takes is refused by name, since a mistyped
//! filter would otherwise return everything.

use std::{fmt::Display, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use utoipa::IntoParams;

use super::call::Call;
use crate::{
    domain::Problem,
    store::Page,
    wire::{List, within},
};

pub(super) struct Query(Vec<(String, String)>);

/// Describes what [`Query::page`] takes.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[allow(dead_code, reason = "it is read only by the OpenAPI document")]
pub(super) struct Paging {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
}

impl Call {
    pub fn query(&self) -> Query {
        let pairs =
            url::form_urlencoded::parse(self.parts.uri.query().unwrap_or_default().as_bytes());
        Query(pairs.into_owned().collect())
    }
}

impl Query {
    /// An empty value counts as none.
    pub fn optional<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, Problem> {
        let values: Vec<_> =
            self.0.extract_if(.., |(key, _)| key == name).map(|(_, value)| value).collect();
        match &values[..] {
            [_, _, ..] => Err(Problem::invalid(name, "is given twice")),
            [value] if !value.is_empty() => value
                .parse()
                .map(Some)
                .map_err(|cause| Problem::invalid(name, format_args!("is not accepted: {cause}"))),
            _ => Ok(None),
        }
    }

    pub fn required<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<T, Problem> {
        self.optional(name)?.ok_or_else(|| Problem::invalid(name, "is required"))
    }

    pub fn finish(self) -> Result<(), Problem> {
        self.0.first().map_or(Ok(()), |(name, _)| {
            Err(Problem::invalid(name, "is not a parameter of this call"))
        })
    }

    /// Takes `cursor` and `limit`, and finishes. The page asks for one row more than is shown,
    /// which is how [`list`] knows that there is a next.
    pub fn page<K: FromStr>(mut self) -> Result<Page<K>, Problem> {
        let limit = within("limit", self.optional("limit")?.unwrap_or(100), 1..=1000)?;
        let decode =
            |cursor: String| String::from_utf8(BASE64.decode(cursor).ok()?).ok()?.parse().ok();
        let after = self.optional("cursor")?.map(|cursor| {
            decode(cursor)
                .ok_or_else(|| Problem::invalid("cursor", "must be the `next_cursor` of a page"))
        });
        self.finish()?;
        Ok(Page { after: after.transpose()?, limit: limit + 1 })
    }
}

pub(super) fn list<R, K: Display, V>(
    page: &Page<K>,
    mut rows: Vec<R>,
    key: impl Fn(&R) -> K,
    view: impl Fn(&R) -> V,
) -> List<V> {
    let more = rows.len() as u64 == page.limit && rows.pop().is_some();
    let next_cursor = rows.last().filter(|_| more).map(|last| BASE64.encode(key(last).to_string()));
    List { data: rows.iter().map(view).collect(), next_cursor }
}
