//! Filling a coupon's pool of codes.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
};

use rand::{SeedableRng, rngs::StdRng};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{AddCodes, Code, CodeFate, Command, Outcome, Problem, Reason, Role},
    engine::Engine,
    files::{Layout, MAX_ROWS, Pattern, Row},
    http::{
        answer::Answered,
        bulk::{Fate, FileParams, Input, Job, Kind, Tally},
        incoming::{Incoming, Size},
    },
    telemetry::Operation,
    wire::{self, CodesAnswer, CodesBody, Generate, within},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(add_codes))
}

/// Add codes to a coupon's pool
///
/// Needs the role `operator`. The body is a list, a pattern, or a file with the column `code`.
#[utoipa::path(post, path = "/v1/activities/{activity_id}/coupons/{coupon_id}/codes", tag = "Files", params(FileParams),
    request_body(content((CodesBody = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "What became of the codes.", content((CodesAnswer = "application/json"), (String = "text/csv")))),
)]
async fn add_codes(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Codes, Role::Operator, Size::LARGE).await?;
    let pool = AddCodes {
        activity_id: call.param("activity_id")?,
        coupon_id: call.param("coupon_id")?,
        codes: Vec::new(),
    };
    call.engine().recent_terms(&pool.activity_id, Some(&pool.coupon_id)).await?;
    let mut query = call.query();
    let file = call.file_options(&mut query)?;
    let job = Job::new(&call, query)?;

    if let Some(options) = file {
        let work = |tally: &mut Tally| {
            let input =
                Input::file(&call, Layout::CODES, &options, |row| row.required("code", Row::id))?;
            add(&job, &pool, input, tally)
        };
        return job.run(Kind::Codes, &call.body, work, Tally::into_codes).await;
    }
    let body: CodesBody = tokio::task::block_in_place(|| call.json())?;
    let content = wire::to_bytes(&body);
    match (body.codes, body.generate) {
        (Some(codes), None) => {
            let work = |tally: &mut Tally| {
                add(&job, &pool, Input::items(codes.0, |code| Ok(code.clone())), tally)
            };
            job.run(Kind::Codes, &content, work, Tally::into_codes).await
        }
        (None, Some(Generate { count, pattern })) => {
            if job.report.is_some() {
                return Err(Problem::invalid(
                    "report",
                    "is for a list or a file. Fetch generated codes from codes.csv",
                ));
            }
            let count = within("generate.count", count, 1..=MAX_ROWS)?;
            let pattern =
                Pattern::new(pattern.unwrap_or_else(|| Code::trusted("####-####-####")), count)?;
            // Random codes have no natural key. Under an idempotency key they are drawn from a
            // secret seed, so that a retry after a crash meets the same ones.
            let seed = match call.once(&content)? {
                Some(once) => {
                    let request =
                        [once.digest.as_bytes(), call.parts.uri.path().as_bytes(), &content]
                            .concat();
                    call.engine().in_keyring(|keyring| keyring.seed(&request)).await?
                }
                None => None,
            };
            let work = |tally: &mut Tally| generate(&job, &pool, &pattern, count, seed, tally);
            job.run(Kind::Codes, &content, work, Tally::into_codes).await
        }
        _ => Err(Problem::invalid("codes", "or `generate` is required, and not both")),
    }
}

fn add(
    job: &Job,
    pool: &AddCodes,
    mut input: Input<Code>,
    tally: &mut Tally,
) -> Result<(), Problem> {
    let fate = |fate| match fate {
        CodeFate::Added => Fate::New,
        CodeFate::Duplicate => Fate::Repeat,
        CodeFate::InAnotherPool => {
            Fate::Refused(Reason::InUse.because("Another coupon has this code."))
        }
    };
    tally.work_through(&mut input, Engine::CHUNK, Code::to_string, |codes| {
        Ok(offer(job, pool, codes)?.into_iter().map(fate).collect())
    })
}

/// Draws until `count` codes are in the pool, replacing those that turn out to be taken.
fn generate(
    job: &Job,
    pool: &AddCodes,
    pattern: &Pattern,
    count: usize,
    seed: Option<[u8; 32]>,
    tally: &mut Tally,
) -> Result<(), Problem> {
    let mut random = StdRng::from_seed(seed.unwrap_or_else(rand::random));
    let (hasher, mut drawn) = (RandomState::new(), HashSet::new());
    let mut missing = count;
    while missing > 0 {
        if drawn.len() > 2 * count + 100 {
            let rule = format!(
                "is nearly used up, so only {} codes were added. Use a longer one",
                tally.new
            );
            return Err(Problem::invalid("generate.pattern", rule));
        }
        let fresh = std::iter::repeat_with(|| pattern.draw(&mut random))
            .filter(|code| drawn.insert(hasher.hash_one(code)));
        let fates = offer(job, pool, fresh.take(missing.min(Engine::CHUNK)).collect())?;
        let those = |wanted| fates.iter().filter(|&&fate| fate == wanted).count();
        let added = those(CodeFate::Added);
        // A chunk commits whole, so one that adds nothing is one that an earlier attempt added.
        let earlier = if added == 0 && seed.is_some() { those(CodeFate::Duplicate) } else { 0 };
        tally.new += added as u64;
        tally.repeats += earlier as u64;
        missing -= added + earlier;
    }
    Ok(())
}

fn offer(job: &Job, pool: &AddCodes, codes: Vec<Code>) -> Result<Vec<CodeFate>, Problem> {
    match job
        .commit(vec![Command::AddCodes(AddCodes { codes, ..pool.clone() })])?
        .pop()
        .transpose()?
    {
        Some(Outcome::Codes(fates)) => Ok(fates),
        _ => unreachable!("codes have fates"),
    }
}
