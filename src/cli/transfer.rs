//! Moving files to and from an instance, with a progress bar when a person is watching.

use std::{io::Write, path::Path, time::Duration};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{Body, RequestBuilder, Response, header};
use tokio_util::io::ReaderStream;

use super::remote::send;

/// Sends `path` as the body of `request`.
pub async fn upload(request: RequestBuilder, path: &Path) -> Result<Response> {
    let file = tokio::fs::File::open(path)
        .await
        .with_context(|| format!("cannot read {}", path.display()))?;
    let about = file.metadata().await?;
    anyhow::ensure!(!about.is_dir(), "{} is a folder", path.display());
    let bar = progress("Sending {wide_bar} {bytes} of {total_bytes}")?;
    bar.set_length(about.len());
    let (sent, working) = (
        bar.clone(),
        ProgressStyle::with_template("{spinner} Working through the rows, {elapsed}")?,
    );
    let body = ReaderStream::with_capacity(file, 1 << 16).inspect_ok(move |piece| {
        sent.inc(piece.len() as u64);
        if Some(sent.position()) >= sent.length() {
            sent.set_style(working.clone());
        }
    });
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let mut request = request.header(
        header::CONTENT_TYPE,
        if is_json { "application/json" } else { "application/octet-stream" },
    );
    if about.is_file() {
        // So that a file that is too large is refused before it is sent.
        request = request.header(header::CONTENT_LENGTH, about.len());
    }
    let response = send(request.body(Body::wrap_stream(body))).await;
    bar.finish_and_clear();
    response
}

/// Writes a response's body to `path`, which appears only once it is whole.
pub async fn save(response: Response, path: &Path) -> Result<u64> {
    let cannot = || format!("cannot write {}", path.display());
    if path.exists() && !path.is_file() {
        // A device or a pipe must be written to, not replaced.
        return download(response, std::fs::File::create(path).with_context(cannot)?).await;
    }
    let partial =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).with_context(cannot)?;
    let bytes = download(response, partial.as_file()).await?;
    partial.persist(path).with_context(cannot)?;
    Ok(bytes)
}

pub async fn download(mut response: Response, mut output: impl Write) -> Result<u64> {
    let bar = progress("{spinner} Received {bytes}, {bytes_per_sec}")?;
    while let Some(piece) = response.chunk().await.context("the download broke off")? {
        output.write_all(&piece)?;
        bar.inc(piece.len() as u64);
    }
    output.flush()?;
    Ok(bar.position())
}

/// Drawn on standard error, and only if that is a terminal.
fn progress(template: &str) -> Result<ProgressBar> {
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?);
    bar.enable_steady_tick(Duration::from_millis(100));
    Ok(bar.with_finish(ProgressFinish::AndClear))
}
