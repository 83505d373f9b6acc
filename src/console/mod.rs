//! The operator's web pages: files built into the binary, which call the API like any other client.

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::{MethodRouter, get},
};

use crate::domain::digest;

/// Only the console's own files run, nothing may turn a string into markup, and no site may frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($name:literal,)+) => { &[$(($name, include_str!(concat!("assets/", $name))),)+] };
}

const ASSETS: &[(&str, &str)] = assets![
    "activity/chart.js",
    "activity/coupons.js",
    "activity/draft.js",
    "activity/editor.js",
    "activity/files.js",
    "activity/live.js",
    "activity/page.js",
    "activity/rules.js",
    "activity/saving.js",
    "activity/summary.js",
    "activity/timeline.js",
    "app.js",
    "core/dom.js",
    "core/format.js",
    "core/http.js",
    "core/i18n.js",
    "core/labels.js",
    "core/navigation.js",
    "core/poll.js",
    "core/session.js",
    "core/zh.js",
    "css/base.css",
    "css/controls.css",
    "css/figures.css",
    "css/layout.css",
    "icon.svg",
    "lookup/eligibility.js",
    "lookup/order.js",
    "lookup/page.js",
    "lookup/user.js",
    "pages/activities.js",
    "pages/audit.js",
    "pages/finance.js",
    "pages/keys.js",
    "pages/sign-in.js",
    "pages/webhooks.js",
    "ui/dialog.js",
    "ui/form.js",
    "ui/frame.js",
    "ui/icons.js",
    "ui/parts.js",
    "ui/records.js",
    "ui/table.js",
];

pub fn router() -> Router {
    let page = Router::new().route("/", serve("index.html", include_str!("assets/index.html")));
    ASSETS.iter().fold(page, |router, (name, text)| {
        router.route(&format!("/console/{name}"), serve(name, text))
    })
}

/// Browsers check each file on each load, so an upgrade never leaves them a mix of old and new.
fn serve(name: &str, text: &'static str) -> MethodRouter {
    let etag = digest(&[text.as_bytes()]).simple().to_string();
    let headers = [
        (header::CONTENT_TYPE, media_type(name)),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    get(async move |request: HeaderMap| {
        let known = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let tag = [(header::ETAG, format!("\"{etag}\""))];
        if known.is_some_and(|tags| tags.contains(&etag)) {
            return (StatusCode::NOT_MODIFIED, headers, tag).into_response();
        }
        (headers, tag, text).into_response()
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
