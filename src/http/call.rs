//! A request that has been let in, and the steps that all writes share.

use std::{fmt::Display, str::FromStr, sync::Arc, time::Instant};

use axum::{
    body::Bytes,
    extract::{FromRequestParts, RawPathParams},
    http::{Method, request::Parts},
    response::IntoResponse,
};
use futures_util::FutureExt;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::{App, answer::Answered, observe::Observation};
use crate::{
    domain::{
        Answer, ApiKey, Command, Layer, Name, Problem, Reason, Role, Timestamp, UserId, digest,
    },
    engine::{Engine, Once, Reply, Request},
    guard::{Purpose, Token},
    store::Store,
    telemetry::{Trace, metrics},
    wire,
};

pub(super) struct Call {
    pub app: Arc<App>,
    /// Boxed, since a call is moved through several futures.
    pub parts: Box<Parts>,
    pub seen: Arc<Observation>,
    pub body: Bytes,
    /// Only a direct claim has none.
    pub key: Option<Arc<ApiKey>>,
    pub signature: Option<Vec<u8>>,
    /// Held for as long as a large body is.
    pub bulk_place: Option<OwnedSemaphorePermit>,
    token: Option<Token>,
}

impl Call {
    pub fn new(app: Arc<App>, parts: Parts, seen: Arc<Observation>) -> Self {
        Self {
            app,
            parts: Box::new(parts),
            seen,
            body: Bytes::new(),
            key: None,
            signature: None,
            bulk_place: None,
            token: None,
        }
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.app.engine
    }

    pub fn store(&self) -> &Store {
        self.app.engine.store()
    }

    pub fn now(&self) -> Timestamp {
        self.app.engine.now()
    }

    pub fn role(&self) -> Role {
        self.key.as_ref().map_or(Role::Viewer, |key| key.role)
    }

    pub fn actor(&self) -> Name {
        self.key.as_ref().map_or_else(|| Name::trusted("token"), |key| key.name.clone())
    }

    pub fn trace(&self) -> &Trace {
        &self.seen.trace
    }

    /// A header that is not UTF-8 reads as empty, so that it is refused and not overlooked.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.parts
            .headers
            .get(name)
            .map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        wire::parse(&self.body)
    }

    /// A parameter of the path.
    pub fn param<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<T, Problem> {
        let params = RawPathParams::from_request_parts(&mut self.parts, &())
            .now_or_never()
            .and_then(Result::ok);
        let text = params.as_ref().and_then(|params| params.iter().find(|(key, _)| *key == name));
        let (_, text) = text.ok_or_else(|| Problem::invalid(name, "must be UTF-8"))?;
        text.parse().map_err(|rule| Problem::invalid(name, rule))
    }

    /// A parameter of the path that Couponce made, so that a malformed one names nothing.
    pub fn uuid(&mut self, name: &str, kind: &str) -> Result<Uuid, Problem> {
        let text: String = self.param(name)?;
        text.parse().map_err(|_| Problem::missing(kind, text))
    }

    /// Names the user in the log line, and puts the write under their rate limit.
    pub fn by_user(&self, user_id: &UserId) {
        self.seen.note.lock().user_id = Some(user_id.clone());
    }

    /// Checks the request's token, which may also have come in a form, and makes it the one that
    /// [`Self::submit`] spends. `fits` says whether its bindings allow this request.
    pub async fn take_token(
        &mut self,
        from_form: Option<&str>,
        purpose: Purpose,
        fits: impl FnOnce(&Token) -> bool,
    ) -> Result<Option<&Token>, Problem> {
        let Some(text) = from_form.or(self.header("x-idempotent-token")) else {
            return Ok(None);
        };
        let started = Instant::now();
        let opened = self.engine().in_keyring(|keyring| Token::open(text, keyring)).await?;
        metrics().token_validation_duration.record(started.elapsed());
        let misused = |why| Reason::TokenInvalid.because(why);
        let problem = match opened {
            None => Reason::TokenInvalid.into(),
            Some(token) if token.purpose != purpose => {
                misused("The token was issued for another purpose.")
            }
            Some(token) if !fits(&token) => {
                misused("The token was issued for another user, activity or coupon.")
            }
            Some(token) => return Ok(Some(self.token.insert(token))),
        };
        metrics().token_validations.count("invalid");
        Err(if self.key.is_none() { self.turn_away(problem) } else { problem })
    }

    /// What makes this request take effect once, if anything does. `content` is its parsed body.
    pub fn once(&self, content: &[u8]) -> Result<Option<Once>, Problem> {
        if self.parts.method != Method::POST {
            return Ok(None);
        }
        let uri = &self.parts.uri;
        let fingerprint = || {
            digest(&[uri.path().as_bytes(), uri.query().unwrap_or_default().as_bytes(), content])
        };
        let scope = self.key.as_ref().map(|key| key.id).unwrap_or_default();
        let (once, logged) = match (self.idempotency_key()?, &self.token, &self.signature) {
            (Some(_), Some(_), _) => {
                return Err(Problem::malformed("Send an Idempotency-Key or a token, not both."));
            }
            (_, None, _) if self.header("x-idempotent-token").is_some() => {
                metrics().token_validations.count("invalid");
                return Err(Reason::TokenInvalid.because(
                    "A token pays only for a claim or an order. Send an Idempotency-Key.",
                ));
            }
            (Some(key), ..) => {
                (Once::new(Layer::Key, scope, key.as_bytes(), fingerprint()), Some(key.to_owned()))
            }
            (_, Some(token), _) => {
                let once = Once::token(token, fingerprint());
                (once, Some(format!("token:{}", once.digest.simple())))
            }
            (.., Some(signature)) => {
                (Once::new(Layer::Signature, scope, signature, fingerprint()), None)
            }
            _ => return Ok(None),
        };
        self.seen.note.lock().key = logged;
        Ok(Some(once))
    }

    fn idempotency_key(&self) -> Result<Option<&str>, Problem> {
        let Some(text) = self.header("idempotency-key") else {
            return Ok(None);
        };
        let key = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
        let repeated = self.parts.headers.get_all("idempotency-key").iter().count() > 1;
        if repeated || !(1..=255).contains(&key.chars().count()) {
            return Err(Problem::malformed("Send one Idempotency-Key, of 1 to 255 characters.")
                .about("Idempotency-Key"));
        }
        Ok(Some(key))
    }

    /// Runs a command at most once for this request's key, token or signature.
    pub async fn submit(&self, body: &impl Serialize, command: Command) -> Result<Reply, Problem> {
        self.submit_once(self.once(&wire::to_bytes(body))?, command).await
    }

    /// [`Self::submit`], for a handler that has nothing to add to the answer.
    pub async fn answer(&self, body: &impl Serialize, command: Command) -> Answered {
        self.submit(body, command).await.map(IntoResponse::into_response)
    }

    pub async fn submit_once(
        &self,
        once: Option<Once>,
        command: Command,
    ) -> Result<Reply, Problem> {
        let replied = async {
            // Before the rate limit, so that an eager retry still gets its answer.
            if let Some(once) = &once
                && let Some(replay) = self.engine().cached(once)?
            {
                return Ok(replay);
            }
            self.limit_user()?;
            self.engine()
                .submit(Request { command, once, actor: self.actor(), trace: self.trace().clone() })
                .await
        }
        .await;
        if self.token.is_some() {
            let expired =
                replied.as_ref().is_err_and(|problem| problem.reason == Reason::TokenExpired);
            metrics().token_validations.count(if expired { "expired" } else { "valid" });
        }
        self.seen.note.lock().verdict = replied.as_ref().ok().map(Reply::verdict);
        replied
    }

    fn limit_user(&self) -> Result<(), Problem> {
        let note = self.seen.note.lock();
        match (&note.user_id, note.operation) {
            (Some(user_id), Some(operation)) => {
                self.app.limits.user(user_id, operation, self.now())
            }
            _ => Ok(()),
        }
    }

    /// Runs work that commits in chunks and relies on its natural keys. The request's key is looked
    /// up first, and bound at the end if `work` says that it changed something.
    pub async fn bulk(
        &self,
        content: &[u8],
        work: impl Future<Output = Result<(Answer, bool), Problem>>,
    ) -> Answered {
        let Some(once) = self.once(content)? else {
            return Ok(work.await?.0.into_response());
        };
        let _turn = self.app.bulk_turns.take(once.digest).await;
        if let Some(replay) = self.engine().answered(&once).await? {
            self.seen.note.lock().verdict = Some(replay.verdict());
            return Ok(replay.into_response());
        }
        match work.await? {
            (answer, false) => Ok(answer.into_response()),
            (answer, true) => match self.submit_once(Some(once), Command::Conclude(answer)).await {
                // The work is done, so "not applied" would be untrue.
                Err(problem) if problem.reason == Reason::Unavailable => {
                    Err(Reason::OutcomeUnknown.into())
                }
                replied => replied.map(IntoResponse::into_response),
            },
        }
    }
}
