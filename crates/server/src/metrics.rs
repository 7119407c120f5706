//! This replica's counters, for Prometheus. No label names an account.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use wellworn_core::learn::review::ReviewReport;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labelled<const N: usize, M> = Family<[(&'static str, String); N], M>;

pub struct Metrics {
    registry: Registry,
    requests: Labelled<2, Counter>,
    seconds: Labelled<1, Histogram>,
    reviews: Labelled<1, Counter>,
    tokens: Labelled<1, Counter>,
    due: Gauge,
    running: Gauge,
}

impl Default for Metrics {
    fn default() -> Metrics {
        let mut metrics = Metrics {
            registry: Registry::with_prefix("wellworn"),
            requests: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 7))),
            reviews: Family::default(),
            tokens: Family::default(),
            due: Gauge::default(),
            running: Gauge::default(),
        };
        metrics.registry.register("requests", "Requests answered", metrics.requests.clone());
        metrics.registry.register("request_seconds", "Time taken to answer", metrics.seconds.clone());
        metrics.registry.register("reviews", "Reviews by outcome", metrics.reviews.clone());
        metrics.registry.register(
            "review_tokens",
            "Tokens used by reviews; input includes cached",
            metrics.tokens.clone(),
        );
        metrics.registry.register(
            "reviews_due",
            "Projects whose review is due, on all replicas",
            metrics.due.clone(),
        );
        metrics.registry.register(
            "reviews_running",
            "Reviews under way, on all replicas",
            metrics.running.clone(),
        );
        metrics
    }
}

impl Metrics {
    pub fn request(&self, route: &str, status: u16, took: Duration) {
        self.requests.get_or_create(&[("route", route.to_owned()), ("status", status.to_string())]).inc();
        self.seconds.get_or_create(&[("route", route.to_owned())]).observe(took.as_secs_f64());
    }

    pub fn review(&self, report: &ReviewReport) {
        let ReviewReport { outcome, usage, .. } = report;
        self.reviews.get_or_create(&[("outcome", outcome.to_string())]).inc();
        for (kind, tokens) in [("input", usage.input), ("cached", usage.cached), ("output", usage.output)] {
            self.tokens.get_or_create(&[("kind", kind.to_owned())]).inc_by(tokens);
        }
    }

    pub fn text(&self, (due, running): (u64, u64)) -> String {
        self.due.set(due as i64);
        self.running.set(running as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a string takes any text");
        text
    }
}
