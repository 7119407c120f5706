//! Since when the worker may learn in a project. Work from before is never kept or sent unasked, so
//! switching on does not reach back into the time in which it was off.

use super::review::ReviewQueue;
use crate::Result;
use crate::evidence::Transcripts;
use crate::settings::Settings;
use crate::store::{Note, Notes, Partition};
use crate::time::{CLOCK_SLACK, Millis};

const OFF: &str = "off";

#[derive(Clone, Copy)]
pub struct Switches<'a>(pub Partition<'a>);

/// What a note says of a switch.
#[derive(Clone, Copy, PartialEq)]
enum SwitchPosition {
    Unrecorded,
    Off,
    OnSince(Millis),
}

impl Switches<'_> {
    /// Notes any switch that has moved since the last call, and erases what waited if nothing will review it
    /// now. The user may have edited the settings file, so this comes before each use.
    pub fn record(self, settings: &Settings) -> Result<()> {
        if self.have_moved(settings)? {
            self.0.write(|| self.record_moves(settings))?;
        }
        Ok(())
    }

    /// Whether [`Switches::record`] has anything to write.
    pub fn have_moved(self, settings: &Settings) -> Result<bool> {
        let general = Switches(self.0.all_projects());
        for (switches, note, is_on) in [
            (general, Note::LearningSince, settings.learning_everywhere),
            (self, Note::LearningSince, settings.is_learning()),
            (general, Note::ReviewingSince, settings.reviewer_everywhere),
            (self, Note::ReviewingSince, settings.has_reviewer()),
        ] {
            let has_moved = match switches.position(note)? {
                SwitchPosition::Unrecorded => true,
                SwitchPosition::Off => is_on,
                SwitchPosition::OnSince(_) => !is_on,
            };
            if has_moved {
                return Ok(true);
            }
        }
        Ok(Notes(self.0).get(Note::Strict)?.is_some() != settings.strict)
    }

    fn record_moves(self, settings: &Settings) -> Result<()> {
        let now = self.0.store.now();
        let general = Switches(self.0.all_projects());
        if self.is_going_off(Note::LearningSince, settings.is_learning())?
            || self.is_going_off(Note::ReviewingSince, settings.has_reviewer())?
        {
            ReviewQueue(self.0).discard_all("reviews were switched off")?;
            Transcripts(self.0).mark_turns_unqueued()?;
        }
        // A project that is first seen now has been covered since the general switch was set.
        let inherited = match general.position(Note::LearningSince)? {
            SwitchPosition::OnSince(since) => since,
            _ => now,
        };
        match (Notes(self.0).get(Note::Strict)?, settings.strict) {
            (None, true) => Notes(self.0).set(Note::Strict, now)?,
            (Some(_), false) => Notes(self.0).remove(Note::Strict)?,
            _ => {}
        }
        general.set(Note::LearningSince, settings.learning_everywhere, now)?;
        self.set(Note::LearningSince, settings.is_learning(), inherited)?;
        general.set(Note::ReviewingSince, settings.reviewer_everywhere, Millis::MIN)?;
        self.set(Note::ReviewingSince, settings.has_reviewer(), Millis::MIN)
    }

    fn is_going_off(self, note: Note, is_on: bool) -> Result<bool> {
        Ok(!is_on && matches!(self.position(note)?, SwitchPosition::OnSince(_)))
    }

    /// Brings back the times that were noted under a clock that was ahead, since they would keep all work out.
    ///
    /// It could also be this clock that is behind. So a time never moves past work that was done before it:
    /// `latest_work_before` gives the time of that, where it is later than now.
    pub fn correct_future_times(self, latest_work_before: &dyn Fn(Millis) -> Option<Millis>) -> Result<()> {
        let now = self.0.store.now();
        for notes in [Notes(self.0.all_projects()), Notes(self.0)] {
            for note in [Note::LearningSince, Note::ReviewingSince, Note::ForgottenAt] {
                if let Some(time) = notes.time(note)?
                    && time > now + CLOCK_SLACK
                {
                    notes.set(note, latest_work_before(time).map_or(now, |work| now.max(work + 1)))?;
                }
            }
        }
        Ok(())
    }

    /// `first_since` counts if the switch is on and has never been recorded.
    fn set(self, note: Note, is_on: bool, first_since: Millis) -> Result<()> {
        let notes = Notes(self.0);
        match (self.position(note)?, is_on) {
            (SwitchPosition::Unrecorded, true) => notes.set(note, first_since),
            (SwitchPosition::Off, true) => notes.set(note, self.0.store.now()),
            (SwitchPosition::Unrecorded | SwitchPosition::OnSince(_), false) => notes.set(note, OFF),
            (SwitchPosition::Off, false) | (SwitchPosition::OnSince(_), true) => Ok(()),
        }
    }

    fn position(self, note: Note) -> Result<SwitchPosition> {
        match Notes(self.0).get(note)?.as_deref() {
            None => Ok(SwitchPosition::Unrecorded),
            Some(OFF) => Ok(SwitchPosition::Off),
            Some(time) => match time.parse() {
                Ok(since) => Ok(SwitchPosition::OnSince(since)),
                Err(_) => Err(self.0.store.damaged(format!("`{}` is not a time", <&str>::from(note)))),
            },
        }
    }

    fn on_since(self, note: Note) -> Result<Option<Millis>> {
        let SwitchPosition::OnSince(own) = self.position(note)? else { return Ok(None) };
        Ok(Some(match Switches(self.0.all_projects()).position(note)? {
            SwitchPosition::OnSince(general) => own.max(general),
            _ => own,
        }))
    }

    /// When the user last had this project, or all of them, forgotten.
    pub fn forgotten_at(self) -> Result<Millis> {
        let own = Notes(self.0).time(Note::ForgottenAt)?;
        let general = Notes(self.0.all_projects()).time(Note::ForgottenAt)?;
        Ok(own.max(general).unwrap_or(Millis::MIN))
    }

    /// Keeps the worker from reading for this project what was forgotten in one that has joined it.
    pub fn inherit_forgetting(self, joined: Switches) -> Result<()> {
        let forgotten_at = joined.forgotten_at()?;
        if forgotten_at > self.forgotten_at()? {
            Notes(self.0).set(Note::ForgottenAt, forgotten_at)?;
        }
        Ok(())
    }

    /// From when on the worker keeps evidence. `None` while learning is off.
    pub fn learning_since(self) -> Result<Option<Millis>> {
        let forgotten_at = self.forgotten_at()?;
        Ok(self.on_since(Note::LearningSince)?.map(|since| since.max(forgotten_at)))
    }

    /// From when on work is reviewed automatically. `None` while learning is off or has no reviewer.
    pub fn reviewing_since(self) -> Result<Option<Millis>> {
        let both = self.learning_since()?.zip(self.on_since(Note::ReviewingSince)?);
        Ok(both.map(|(learning, reviewing)| learning.max(reviewing)))
    }
}
