//! Chooses the exchanges for an automatic review.
//!
//! An interval of 100 tool calls can hold 100 exchanges, and a packet has room for 12. Reading them all would
//! cost nine reviews an interval, and reading the oldest first would fall further behind each day. So a review
//! takes the best, and uses up the count of its whole interval.
//!
//! Say that 80 exchanges each ran one command, 10 were only talk, and the last says "Remember this".
//!
//! 1. The request is chosen first, with the exchange before it, since that is what "this" means.
//! 2. The ten other places go to the exchanges with the most to learn, and among equals to the newest.
//! 3. The other working exchanges are *passed over*. They count no longer, and wait for a review that has room to
//!    spare, or until they expire.
//! 4. The talk is *cleared*: it leaves the queue without being sent.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::batch::WaitingExchange;
use super::{Batch, Sign};

/// The batch for the next review, or `None` if none is due. `waiting` has each session's exchanges in order.
///
/// With `session`, only that session's exchanges can be chosen. The calls of the others count all the same.
pub(super) fn choose(waiting: &[WaitingExchange], interval: u64, session: Option<&str>) -> Option<Batch> {
    let mut ranked: Vec<&WaitingExchange> =
        waiting.iter().filter(|exchange| is_candidate(exchange, waiting, session)).collect();
    // The sort keeps the order of equals, and of those the later should win.
    ranked.reverse();
    ranked.sort_by_key(|exchange| Reverse(rank(exchange)));

    let best = *ranked.iter().find(|exchange| exchange.has_work() || exchange.claim.is_some())?;
    let counted_calls: u64 = waiting.iter().map(counted_calls).sum();
    if best.claim.is_none() && best.sign.is_none() && counted_calls < interval {
        return None;
    }
    ranked.retain(|exchange| exchange.goes_with(best));
    let mut batch = fill(best, &ranked, waiting);
    // A claim used up its interval when it was made.
    if batch.claim.is_none() && batch.needs_call() {
        use_up_interval(&mut batch, waiting, interval.max(1));
    }
    Some(batch)
}

fn is_candidate(exchange: &WaitingExchange, waiting: &[WaitingExchange], session: Option<&str>) -> bool {
    if exchange.is_held {
        return false;
    }
    let Some(session) = session else { return true };
    if exchange.claim.is_none() {
        return exchange.session == session;
    }
    // A claim that holds another session's exchanges too is not this one's to take.
    waiting.iter().filter(|other| other.claim == exchange.claim).all(|other| other.session == session)
}

/// The greater goes first. Each part decides only between those that the parts before it leave equal.
fn rank(exchange: &WaitingExchange) -> impl Ord + use<> {
    (
        exchange.sign == Some(Sign::Remember),
        exchange.sign == Some(Sign::Correction),
        exchange.claim.is_some(),
        exchange.sign == Some(Sign::Lesson),
        exchange.promise > 0,
        !exchange.is_passed_over,
        exchange.promise,
        exchange.at,
    )
}

/// What an exchange adds to the count towards the next review.
fn counted_calls(exchange: &WaitingExchange) -> u64 {
    if exchange.is_passed_over || exchange.claim.is_some() { 0 } else { exchange.calls.unwrap_or(0) }
}

/// A batch of `best`, and of as many of `ranked` as fit and are worth their place.
fn fill(best: &WaitingExchange, ranked: &[&WaitingExchange], waiting: &[WaitingExchange]) -> Batch {
    let mut before = HashMap::new();
    let mut last_of_session = HashMap::new();
    for exchange in waiting.iter().filter(|exchange| exchange.goes_with(best)) {
        if let Some(previous) = last_of_session.insert(&exchange.session, exchange) {
            before.insert(&exchange.key, previous);
        }
    }

    let mut batch = Batch::of(best);
    for exchange in ranked {
        // If the best has nothing to learn, then whatever made the review due is all that there is to show.
        let is_worth_it = exchange.promise > 0 || (best.promise == 0 && exchange.has_work());
        if is_worth_it || exchange.claim.is_some() {
            add_if_room(&mut batch, exchange);
        }
        if exchange.is_request()
            && batch.keys.contains(&exchange.key)
            && let Some(previous) = before.get(&exchange.key)
        {
            add_if_room(&mut batch, previous);
        }
    }
    // Work often starts with "go ahead", and the user's instructions are in the talk just before it.
    for key in batch.keys.clone() {
        if let Some(previous) = before.get(&key).filter(|previous| !previous.has_work()) {
            add_if_room(&mut batch, previous);
        }
    }
    batch
}

fn add_if_room(batch: &mut Batch, exchange: &WaitingExchange) {
    if batch.has_room_for(exchange) && !batch.keys.contains(&exchange.key) {
        batch.add(exchange);
    }
}

/// Passes over the oldest of the other exchanges, until they and the batch make up one interval. Calls beyond
/// that go on counting, so 200 calls make two reviews however they arrive.
fn use_up_interval(batch: &mut Batch, waiting: &[WaitingExchange], interval: u64) {
    let mut used = 0;
    let mut others = Vec::new();
    for exchange in waiting {
        if batch.keys.contains(&exchange.key) {
            used += counted_calls(exchange);
        } else if exchange.claim.is_none() && exchange.sign.is_none() && !exchange.is_passed_over {
            others.push(exchange);
        }
    }
    others.sort_by_key(|exchange| exchange.at);
    for exchange in others {
        let calls = counted_calls(exchange);
        if used >= interval && calls > 0 {
            break;
        }
        used += calls;
        if exchange.promise == 0 {
            batch.cleared.push(exchange.key.clone());
        } else {
            batch.passed_over.push(exchange.key.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work(number: i64) -> WaitingExchange {
        WaitingExchange {
            key: number.to_string(),
            at: number,
            calls: Some(1),
            promise: 1,
            ..Default::default()
        }
    }

    fn talk(number: i64) -> WaitingExchange {
        WaitingExchange { calls: None, promise: 0, ..work(number) }
    }

    #[test]
    fn the_example_holds() {
        let mut waiting: Vec<_> = (0..10).map(talk).chain((10..90).map(work)).collect();
        assert!(choose(&waiting, 100, None).is_none());
        waiting.push(WaitingExchange { sign: Some(Sign::Remember), promise: 30, ..talk(90) });
        let batch = choose(&waiting, 100, None).unwrap();
        assert_eq!(batch.keys, (79..=90).rev().map(|number| number.to_string()).collect::<Vec<_>>());
        assert_eq!((batch.passed_over.len(), batch.cleared.len()), (69, 10));
    }

    #[test]
    fn a_correction_goes_before_a_failed_review_and_that_before_a_lesson() {
        let mut waiting = vec![
            WaitingExchange { sign: Some(Sign::Lesson), promise: 25, session: "a".into(), ..work(3) },
            WaitingExchange { claim: Some("failed".into()), ..work(2) },
            WaitingExchange { sign: Some(Sign::Correction), promise: 11, ..work(1) },
        ];
        for first in ["1", "2", "3"] {
            assert_eq!(choose(&waiting, 100, None).unwrap().keys[0], first);
            waiting.pop();
        }
    }

    #[test]
    fn what_was_passed_over_counts_no_more_and_fills_spare_room() {
        let old = WaitingExchange { is_passed_over: true, promise: 5, calls: Some(50), ..work(1) };
        let only_looked = WaitingExchange { promise: 0, ..work(3) };
        let waiting = [old, work(2), only_looked];
        assert!(choose(&waiting, 3, None).is_none());
        let batch = choose(&waiting, 2, None).unwrap();
        assert_eq!(batch.keys, ["2", "1"]);
        assert_eq!(batch.cleared, ["3"]);
    }
}
