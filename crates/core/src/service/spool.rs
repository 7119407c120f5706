//! The small files through which hooks and the worker talk, so that no hook waits for the database.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::learn::review::{Allowance, SubscriptionUse};
use crate::recall::Conversation;
use crate::time::{self, Clock, DAY, HOUR, Millis};
use crate::{digest, files, guard};

const MAX_LOG_BYTES: u64 = 64_000;
const KEPT_CONVERSATIONS: Millis = 60 * DAY;
/// An older figure says too little about the week.
const FRESH_USAGE: Millis = 6 * HOUR;

#[derive(Clone, Copy)]
pub struct Spool<'a> {
    pub data: &'a Path,
    pub clock: Clock,
}

/// Something happened in a folder that the worker should look at.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Visit {
    pub folder: PathBuf,
    /// Empty if only the library's files need a look.
    pub host: String,
    pub session: String,
    pub transcript: Option<PathBuf>,
    /// A marker of the login that the host had.
    pub account: String,
}

/// When it was made, and the percentages that were used of the week and of the five-hour window.
#[derive(Default, Serialize, Deserialize)]
struct UsageReport(Millis, Option<f64>, #[serde(default)] Option<f64>);

impl Spool<'_> {
    fn path(&self, kind: &str, name: &str) -> PathBuf {
        self.data.join("spool").join(kind).join(name)
    }

    pub fn queue(&self, visit: &Visit) -> io::Result<()> {
        let name = digest::marker(&[&visit.folder.to_string_lossy(), &visit.host, &visit.session]);
        files::replace(&self.path("queue", &format!("{name}.json")), &serde_json::to_vec(visit)?)
    }

    fn queued(&self) -> impl Iterator<Item = PathBuf> {
        files::entries(&self.path("queue", ""))
            .into_iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
    }

    pub fn has_visits(&self) -> bool {
        self.queued().next().is_some()
    }

    pub fn take_visits(&self) -> io::Result<Vec<Visit>> {
        let texts = self.queued().map(|path| take(&path)).collect::<io::Result<Vec<_>>>()?;
        Ok(texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect())
    }

    /// The file that the one worker keeps locked.
    pub fn worker_lock(&self) -> io::Result<File> {
        files::open_to_append(&self.path("worker", "lock"))
    }

    /// Leaves a line for the user to hear once, in whichever host they next use in the project.
    pub fn announce(&self, project: &str, notice: &str) -> io::Result<()> {
        append(&self.path("notices", project), notice)
    }

    pub fn take_notices(&self, project: &str) -> Vec<String> {
        take(&self.path("notices", project)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Leaves a line for the project's log.
    pub(super) fn note_delivery(&self, project: &str, line: &str) -> io::Result<()> {
        append(&self.path("deliveries", project), line)
    }

    pub(super) fn take_deliveries(&self, project: &str) -> String {
        take(&self.path("deliveries", project)).unwrap_or_default()
    }

    /// Whether this is the first time that `offer` is made. It is then noted as made.
    pub(super) fn is_first_offer(&self, offer: &[&str]) -> io::Result<bool> {
        let path = self.path("offers", &digest::marker(offer));
        let is_first = !path.exists();
        files::open_to_append(&path)?;
        Ok(is_first)
    }

    /// Keeps a session or an exchange out of all learning.
    pub fn exclude(&self, host: &str, session: &str) -> io::Result<()> {
        if self.is_excluded(host, session) {
            return Ok(());
        }
        files::replace_durably(&self.path("excluded", &digest::marker(&[host, session])), b"")?;
        let notes = self.hook_notes_file(host, session);
        if notes.exists() {
            fs::remove_file(notes)?;
        }
        Ok(())
    }

    pub(super) fn hook_notes_folder(&self) -> PathBuf {
        self.path("hook-notes", "")
    }

    pub(super) fn hook_notes_file(&self, host: &str, session: &str) -> PathBuf {
        self.hook_notes_folder().join(digest::marker(&[host, session]))
    }

    /// Changes whenever something is excluded.
    pub fn exclusions_stamp(&self) -> String {
        self.path("excluded", "").metadata().map(|metadata| files::stamp(&metadata)).unwrap_or_default()
    }

    pub fn has_exclusions(&self) -> bool {
        self.path("excluded", "").exists()
    }

    pub fn is_excluded(&self, host: &str, session: &str) -> bool {
        self.path("excluded", &digest::marker(&[host, session])).exists()
    }

    /// Notes that a host is connected. The file holds since when.
    pub fn connect(&self, host: &str) -> io::Result<()> {
        let since = self.connected_since(host).unwrap_or(self.clock.now());
        files::replace(&self.path("connected", host), since.to_string().as_bytes())
    }

    /// A window that is still open goes on calling its hooks, so the removal is written down.
    pub fn disconnect(&self, host: &str) -> io::Result<()> {
        // It may never have been heard from.
        let _ = fs::remove_file(self.path("heard", host));
        files::replace(&self.path("connected", host), b"removed")
    }

    pub fn connected_since(&self, host: &str) -> Option<Millis> {
        files::read_text(&self.path("connected", host)).ok()?.parse().ok()
    }

    pub fn was_ever_connected(&self, host: &str) -> bool {
        self.path("connected", host).exists()
    }

    pub fn hear(&self, host: &str) -> io::Result<()> {
        if !self.was_ever_connected(host) {
            self.connect(host)?;
        }
        files::open_to_append(&self.path("heard", host))?.set_modified(SystemTime::now())
    }

    pub fn last_heard(&self, host: &str) -> Option<Millis> {
        Some(self.clock.at_file_time(files::modified(&self.path("heard", host).metadata().ok()?)))
    }

    pub fn report_usage(&self, host: &str, provider: &str, used: SubscriptionUse) -> io::Result<()> {
        let report = UsageReport(self.clock.now(), used.week, used.five_hours);
        files::replace(&self.path("usage", &digest::marker(&[host, provider])), &serde_json::to_vec(&report)?)
    }

    /// What the host last said of a subscription.
    pub fn reported_usage(&self, host: &str, provider: &str) -> Allowance {
        let file = self.path("usage", &digest::marker(&[host, provider]));
        let text = files::read_text(&file).unwrap_or_default();
        let UsageReport(at, week, five_hours) = serde_json::from_str(&text).unwrap_or_default();
        let used = SubscriptionUse { week, five_hours };
        let age = self.clock.now() - at;
        if !used.is_known() {
            Allowance::Unreported
        } else if !(0..FRESH_USAGE).contains(&age) {
            Allowance::OutOfDate
        } else if age > 5 * HOUR {
            Allowance::Subscription(SubscriptionUse { five_hours: None, ..used })
        } else {
            Allowance::Subscription(used)
        }
    }

    /// Records what went wrong where nobody was there to be told. If that fails too, it is lost.
    pub fn log_trouble(&self, who: &str, trouble: &str) {
        let line = format!(
            "{} {who}: {}",
            time::iso(self.clock.now()),
            guard::error_line(&trouble.replace('\n', " "))
        );
        let _ = append(&self.trouble_file(), &line);
    }

    pub fn trouble_file(&self) -> PathBuf {
        self.path("worker", "trouble.log")
    }

    pub fn remove_old_conversations(&self) {
        let is_old = |metadata| {
            self.clock.now() - self.clock.at_file_time(files::modified(&metadata)) > KEPT_CONVERSATIONS
        };
        let folders = [Conversation::folder(self.data), self.hook_notes_folder()];
        for path in folders.iter().flat_map(|folder| files::entries(folder)) {
            if path.metadata().is_ok_and(is_old) {
                // Another round will try again.
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Removes a file and returns its text. Of two takers, one gets it.
fn take(path: &Path) -> io::Result<String> {
    let taken = path.with_extension(std::process::id().to_string());
    fs::rename(path, &taken)?;
    let text = files::read_text(&taken);
    fs::remove_file(taken).and(text)
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut file = files::open_to_append(path)?;
    if file.metadata()?.len() > MAX_LOG_BYTES {
        // Windows cannot shorten a file through a handle that appends.
        File::create(path)?;
    }
    file.write_all(format!("{line}\n").as_bytes())
}
