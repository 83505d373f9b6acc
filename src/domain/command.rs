//! Every kind of write, what can come of it, and the function that decides.

use bytes::Bytes;
use uuid::Uuid;

use super::{
    ActivityId, AddCodes, Admin, ApiKey, Balance, ClaimRequest, CodeFate, Desk, DirectReward,
    Grant, ImportedClaim, OrderId, OrderState, Priced, Problem, PutActivity, Refund, Report,
    Reward, SetPause, Standing, Step, Timestamp, Transfer, UserId, WalletItem, Webhook, access,
    activity, checkout, claim, codes, issue, keyed, ledger, order, reward,
};

#[derive(Clone, Debug)]
pub enum Command {
    Claim(ClaimRequest),
    Grant(Grant, UserId),
    ImportClaim(ImportedClaim),
    AddCodes(AddCodes),
    PutActivity(PutActivity),
    SetPause(SetPause),
    Checkout(Uuid, Step),
    ReportOrder(Report),
    RefundOrder(Refund),
    RetryOrder(OrderId),
    Reward(DirectReward),
    Transfer(Transfer),
    Admin(Admin),
    /// Commands that go into one transaction, each with its own result.
    Many(Vec<Command>),
    /// Ends bulk work: it changes nothing, and binds the request's key to this answer.
    Conclude(Answer),
}

pub type Decision = Result<Outcome, Problem>;

/// `repeat` means that a natural key stopped the command, and nothing changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Claimed(WalletItem),
    AlreadyClaimed {
        item: WalletItem,
        next_claim_at: Option<Timestamp>,
        layer: Layer,
    },
    Codes(Vec<CodeFate>),
    Activity {
        standing: Box<Standing>,
        created: bool,
    },
    Checkout {
        priced: Priced,
        repeat: bool,
    },
    Order {
        state: Box<OrderState>,
        new: bool,
        repeat: bool,
    },
    /// The refund is stored, and applies when its order arrives.
    RefundWaiting {
        repeat: bool,
    },
    Reward {
        reward: Reward,
        repeat: bool,
    },
    Transfer {
        balance: Balance,
        repeat: bool,
    },
    ApiKey {
        key: ApiKey,
        created: bool,
    },
    Webhook(Webhook),
    Many(Vec<Decision>),
    Concluded(Answer),
    Done,
}

/// Applies one command to the books. A [`Problem`] leaves them as they were.
pub fn decide(desk: &mut Desk, command: &Command) -> Decision {
    match command {
        Command::Claim(request) => claim::claim(desk, request),
        Command::Grant(grant, user_id) => issue::grant(desk, grant, user_id),
        Command::ImportClaim(row) => issue::import(desk, row),
        Command::AddCodes(add) => codes::add(desk, add),
        Command::PutActivity(put) => activity::put(desk, put),
        Command::SetPause(set) => activity::set_pause(desk, set),
        Command::Checkout(claim_id, step) => checkout::step(desk, *claim_id, step),
        Command::ReportOrder(report) => order::report(desk, report),
        Command::RefundOrder(refund) => order::refund(desk, refund),
        Command::RetryOrder(id) => order::retry(desk, id),
        Command::Reward(direct) => reward::pay_directly(desk, direct),
        Command::Transfer(transfer) => ledger::transfer(desk, transfer),
        Command::Admin(change) => access::administer(desk, change),
        Command::Many(all) => {
            Ok(Outcome::Many(all.iter().map(|each| decide(desk, each)).collect()))
        }
        Command::Conclude(answer) => Ok(Outcome::Concluded(answer.clone())),
    }
}

impl Outcome {
    pub(super) fn already_issued(item: WalletItem) -> Self {
        Self::AlreadyClaimed { item, next_claim_at: None, layer: Layer::Record }
    }

    /// The defence that stopped the command, if it was a duplicate.
    pub fn duplicate(&self) -> Option<Layer> {
        match self {
            Self::AlreadyClaimed { layer, .. } => Some(*layer),
            Self::Checkout { repeat, .. }
            | Self::Order { repeat, .. }
            | Self::RefundWaiting { repeat }
            | Self::Reward { repeat, .. }
            | Self::Transfer { repeat, .. } => repeat.then_some(Layer::Record),
            _ => None,
        }
    }
}

words! {
    /// A defence against duplicates.
    Layer {
        Cache = "cache",
        Key = "key",
        Token = "token",
        Signature = "signature",
        Debounce = "debounce",
        Record = "record",
        Message = "message",
    }
}

/// An HTTP status and a JSON body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub status: u16,
    pub body: Bytes,
}

/// The answer that a key, token, signature or message id is bound to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub digest: Uuid,
    /// A digest of the request that bound it.
    pub fingerprint: Uuid,
    pub status: u16,
    pub body: Bytes,
    pub expires_at: Timestamp,
}

keyed!(Receipt, digest: Uuid);

impl Command {
    /// The activity that it names, if it does.
    pub fn activity_id(&self) -> Option<&ActivityId> {
        match self {
            Self::Claim(ClaimRequest { activity_id, .. })
            | Self::Grant(Grant { activity_id, .. }, _)
            | Self::ImportClaim(ImportedClaim { activity_id, .. })
            | Self::AddCodes(AddCodes { activity_id, .. })
            | Self::Reward(DirectReward { activity_id, .. }) => Some(activity_id),
            Self::PutActivity(PutActivity { id, .. }) | Self::SetPause(SetPause { id, .. }) => {
                Some(id)
            }
            Self::Many(all) => all.first()?.activity_id(),
            _ => None,
        }
    }

    pub fn is_about_an_order(&self) -> bool {
        match self {
            Self::Many(all) => all.first().is_some_and(Self::is_about_an_order),
            _ => matches!(self, Self::ReportOrder(_) | Self::RefundOrder(_) | Self::RetryOrder(_)),
        }
    }

    /// Roughly how many rows it writes, as a multiple of a claim's.
    pub fn weight(&self) -> usize {
        match self {
            Self::Many(all) => all.len(),
            Self::AddCodes(add) => add.codes.len(),
            Self::Conclude(answer) => answer.body.len() / 1000,
            _ => 1,
        }
        .max(1)
    }
}
