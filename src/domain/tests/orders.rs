//! Orders: however reports and refunds are shuffled and repeated, balances end as in a model that
//! sees only the final facts.

use proptest::{collection::vec, option, prelude::*};

use super::*;

/// The final facts about one order, in cents.
#[derive(Clone, Debug)]
struct Story {
    user: u8,
    minute: u8,
    amount: i64,
    revised: Option<i64>,
    /// Thirds of the lower of its amounts.
    refunds: i64,
    last: OrderStatus,
}

impl Story {
    fn refund(&self) -> i64 {
        self.amount.min(self.revised.unwrap_or(self.amount)) / 3
    }

    fn commands(&self, index: usize) -> Vec<Command> {
        let order_id: OrderId = parse(format!("{index:02}"));
        let report = |status, revision, amount| {
            Command::ReportOrder(Report {
                order_id: order_id.clone(),
                user_id: parse(self.user.to_string()),
                currency: parse("USD"),
                status,
                paid_at: matches!(status, OrderStatus::Paid | OrderStatus::Settled)
                    .then(|| parse(format!("2027-03-01T10:0{}:00Z", self.minute))),
                revision,
                amount: Amount(amount),
                commission: None,
            })
        };
        let refund = |id: i64| {
            let amount = parse::<Currency>("USD").figure(Amount(self.refund()));
            Command::RefundOrder(Refund {
                order_id: order_id.clone(),
                id: parse(id.to_string()),
                amount,
            })
        };
        let states = OrderStatus::ALL.iter().filter(|status| **status <= self.last);
        (states.map(|status| report(*status, 0, self.amount)))
            .chain(self.revised.map(|amount| report(OrderStatus::Created, 1, amount)))
            .chain((0..self.refunds).map(refund))
            .collect()
    }
}

/// Pending and available cents: 5% up to 4.00 on each order, and 8.00 for every second order of 20.00 or more.
fn model(stories: &[Story], user: u8) -> (i64, i64) {
    let mut paid: Vec<_> = stories
        .iter()
        .filter(|story| {
            story.user == user && matches!(story.last, OrderStatus::Paid | OrderStatus::Settled)
        })
        .collect();
    paid.sort_by_key(|story| story.minute);
    let (mut pending, mut available, mut counted) = (0, 0, 0);
    for story in paid {
        let (amount, refunded) =
            (story.revised.unwrap_or(story.amount), story.refunds * story.refund());
        let full = ((amount * 5 + 50) / 100).min(400);
        let mut cash = full - (2 * full * refunded + amount) / (2 * amount);
        if refunded < amount && amount >= 2000 {
            counted += 1;
            cash += if counted % 2 == 0 { 800 } else { 0 };
        }
        *(if story.last == OrderStatus::Settled { &mut available } else { &mut pending }) += cash;
    }
    (pending, available)
}

fn stories() -> impl Strategy<Value = (Vec<Story>, Vec<Command>)> {
    let amount = || prop_oneof![3..12_000_i64, (1..4000_i64).prop_map(|third| third * 3)];
    let last = proptest::sample::select(vec![
        OrderStatus::Created,
        OrderStatus::Paid,
        OrderStatus::Paid,
        OrderStatus::Settled,
        OrderStatus::Settled,
        OrderStatus::Cancelled,
    ]);
    let story = (0..2_u8, 0..6_u8, amount(), option::weighted(0.3, amount()), 0..=3_i64, last)
        .prop_map(|(user, minute, amount, revised, refunds, last)| Story {
            user,
            minute,
            amount,
            revised,
            refunds,
            last,
        });
    vec(story, 1..14).prop_flat_map(|stories| {
        let once: Vec<_> =
            stories.iter().enumerate().flat_map(|(index, story)| story.commands(index)).collect();
        (Just(stories), Just([once.clone(), once].concat()).prop_shuffle())
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn balances_do_not_depend_on_the_sequence_of_reports((stories, commands) in stories()) {
        let mut shop = Shop::new(&json!({
            "currency": "USD",
            "rebate": {"percent": "5", "cap": "4.00"},
            "rewards": [{"id": "second", "nth_order": 2, "repeat": true, "min_amount": "20.00", "give": {"cash": "8.00"}}],
        }));
        for command in &commands {
            shop.run(command).unwrap();
        }

        let mut total = 0;
        for user in 0..2 {
            let balance = shop.books.balance(&parse(user.to_string()), parse("USD"));
            prop_assert_eq!((balance.pending.0, balance.available.0), model(&stories, user));
            let entries = || shop.books.ledger.iter().filter(|entry| entry.user_id == balance.user_id);
            prop_assert_eq!(entries().map(|entry| entry.pending).sum::<Amount>(), balance.pending);
            prop_assert_eq!(entries().map(|entry| entry.available).sum::<Amount>(), balance.available);
            total += balance.pending.0 + balance.available.0;
        }
        prop_assert_eq!(shop.books.activity(&parse("sale")).unwrap().cash_used, Amount(total));
    }
}
