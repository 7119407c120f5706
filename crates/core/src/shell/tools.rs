//! Looks things up in `tools.toml`, which the build script has turned into the tables below.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;
use strum::EnumCount;

use super::slots::is_version;
use crate::literals::{LetterCase, LiteralFinder};

/// The keys of a `words` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub(crate) enum List {
    /// Programs with no subcommands.
    Programs,
    /// Programs with one level of subcommands, such as `git`.
    Tools,
    /// Programs with two, such as `gh`. An unknown program is assumed to have two as well.
    DeepTools,
    /// Programs that run what the project defines, such as `make`.
    Runners,
    /// Runners that also start an installed program by its name, as in `pnpm vitest`.
    ProgramRunners,
    /// The programs that are started so. Any other name is taken for the project's own task.
    PackagePrograms,
    /// Programs that run the file that they are given.
    Interpreters,
    /// Launchers whose command runs on another machine or in a container.
    RemoteLaunchers,
    /// Tools that take several goals at once, as in `mvn clean install`.
    GoalChains,
    /// Tools whose subcommands may hold a dot or a slash.
    FreeVerbs,
    /// Subcommands that are followed by the name of a new thing.
    CreatingVerbs,
    /// After `pnpm TOOL`, these are the tool's subcommands and not a script's operands.
    ToolVerbs,
    /// Programs that print a file.
    Printers,
    /// Programs that print their arguments.
    TextPrinters,
    /// Filters that let the end of their input through.
    EndKeepers,
    /// Filters that let the start of it through.
    StartKeepers,
    CdCommands,
    PushdCommands,
    PopdCommands,
    /// Flags that take a value when they stand before a known tool's subcommand.
    ValueFlags,
    /// Flags that take a value when they stand between a launcher and its command.
    LauncherValueFlags,
    FolderFlags,
    MessageFlags,
    NameFlags,
    TestFilterFlags,
    /// Flags that make a formatter or a linter rewrite files.
    FixingFlags,
    /// Flags that stop a formatter from rewriting files.
    CheckingFlags,
    /// Flags that make a release harmless.
    RehearsalFlags,
    /// Programs whose names are ordinary words in prose.
    EnglishPrograms,
    /// Programs that are a whole command by themselves.
    BareCommands,
    /// Words that start a line of source code.
    SourceKeywords,
    /// Languages of code blocks that hold commands.
    ShellLanguages,
    /// Languages of code blocks that hold text or a drawing.
    ProseLanguages,
    /// What comes before the slash in a branch's name, and so in its worktree's.
    BranchPrefixes,
    /// Folders that a build makes.
    GeneratedFolders,
    // Words of tallies such as "Found 2 errors" and "8 passed".
    FailureNouns,
    SuccessNouns,
    LeftOutNouns,
    TallyOpeners,
    // Words that, in the name of a task, tell what it is for.
    NamesFix,
    NamesFormat,
    NamesLint,
    NamesTypes,
    NamesMigrate,
    NamesTest,
    NamesGenerate,
    NamesRelease,
    NamesBuild,
    NamesDependencies,
    NamesServe,
}

/// The keys of a `patterns` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub(crate) enum Rule {
    /// Words in front of a command that change nothing about it, such as `time`.
    Neutral,
    /// Words that run the command after them, such as `uv run`.
    Launchers,
    /// Words that run the script after them, such as `bash -c`.
    ScriptLaunchers,
    /// Subcommands that take another, as `go mod` takes `tidy`.
    Groups,
    /// A runner's way of saying "the project's task", as in `npm run`.
    RunVerbs,
    /// A tool's own subcommands. Any other is the project's task (for a runner) or a plugin.
    OwnVerbs,
    /// Subcommands that are written as flags.
    FlagVerbs,
    TakesValue,
    /// Flags that take no value and only change how much is printed.
    Quiet,
    /// Flags that limit a command to a part of a workspace.
    PackageFlags,
    /// Flags that give an interpreter its script on the command line.
    InlineScript,
    /// Filters that let the end of their input through when they have these flags.
    KeepsEnd,
    KeepsStart,
    /// Commands that are not suspected of a failure unless its message points at them.
    SeldomFails,
    // Roles. `ShellSetup` is a chore that only prepares the shell.
    Plumbing,
    Look,
    Query,
    Edit,
    Chore,
    ShellSetup,
    StockGit,
    Work,
    // Purposes, where a task's name does not tell.
    Generate,
    Build,
    Lint,
    Release,
    Other,
}

/// The keys of a `phrases` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub(crate) enum Phrase {
    /// Anywhere in a line, in any case: something went wrong, of no known cause.
    Trouble,
    /// Likewise, and it says even less.
    Vague,
    /// Printed after any failure, in words that would otherwise pass for a cause.
    Boilerplate,
    /// Anywhere in a line: the shell gave up on the whole script.
    Aborts,
    /// Anywhere in a line: the next line tells what went wrong.
    Headings,
    /// At the start of a line, in any case: an error message.
    ErrorStarts,
    /// At the start of a line, in any case: a warning or advice.
    Asides,
    /// At the start of a line: an echoed command, a passing test or a stack frame.
    Noise,
    // At the start of a line: a tool's summary.
    Failed,
    Passed,
    NoTests,
    /// At the end of a summary that would otherwise be a pass.
    NoTestsEndings,
    // Anywhere in a summary or an error: which kind of check printed it.
    AboutTypes,
    AboutLint,
    AboutTests,
    /// What hosts write in place of an empty output.
    Silences,
}

pub(super) struct Pattern {
    program: &'static str,
    pub rule: Rule,
    /// The words after the program, each with its alternatives.
    pub parts: &'static [&'static [&'static str]],
}

/// A file that declares a project's tasks.
pub(crate) struct ManifestKind {
    /// The names that it can have.
    pub files: &'static [&'static str],
    /// The programs that run its tasks.
    pub runners: &'static [&'static str],
    pub format: ManifestFormat,
    /// The tables whose keys are the tasks.
    pub tables: &'static [&'static str],
    /// If not empty, the only keys that count.
    pub only: &'static [&'static str],
    /// Tasks that every such project has.
    pub tasks: &'static [&'static str],
    /// What goes before a task to run it. Without this, a reviewer is not told of the tasks.
    pub run: Option<&'static str>,
    /// What goes before it instead when a certain file lies beside the manifest.
    pub run_beside: &'static [(&'static str, &'static str)],
}

pub(crate) enum ManifestFormat {
    /// Its text is not read.
    Opaque,
    Json,
    Toml,
    Yaml,
    /// Targets as in a Makefile.
    Recipes,
}

impl ManifestKind {
    const EMPTY: ManifestKind = ManifestKind {
        files: &[],
        runners: &[],
        format: ManifestFormat::Opaque,
        tables: &[],
        only: &[],
        tasks: &[],
        run: None,
        run_beside: &[],
    };
}

include!(concat!(env!("OUT_DIR"), "/tools.rs"));

// A set of lists or of rules has a bit for each.
const _: () = assert!(List::COUNT <= 64 && Rule::COUNT <= 64);

/// The lists that have a word.
#[derive(Clone, Copy, Default)]
pub(super) struct ListSet(u64);

impl ListSet {
    pub fn of(word: &str) -> ListSet {
        static LISTED: LazyLock<FxHashMap<&str, ListSet>> = LazyLock::new(|| {
            let mut listed = FxHashMap::with_capacity_and_hasher(WORDS.len(), Default::default());
            for (word, list) in WORDS {
                listed.entry(*word).or_insert(ListSet(0)).0 |= 1 << *list as u64;
            }
            listed
        });
        LISTED.get(word).copied().unwrap_or_default()
    }

    /// The lists that have any of `words`.
    pub fn of_any<'w>(words: impl IntoIterator<Item = &'w str>) -> ListSet {
        ListSet(words.into_iter().fold(0, |lists, word| lists | ListSet::of(word).0))
    }

    pub fn has(self, list: List) -> bool {
        self.0 & (1 << list as u64) != 0
    }
}

impl List {
    pub fn has(self, word: &str) -> bool {
        ListSet::of(word).has(self)
    }
}

impl Phrase {
    pub fn starts(self, line: &str) -> bool {
        self.with_initial_of(line).any(|phrase| line.starts_with(phrase))
    }

    pub fn ends(self, line: &str) -> bool {
        self.all().iter().any(|phrase| line.ends_with(phrase))
    }

    pub fn starts_in_any_case(self, line: &str) -> bool {
        let starts_with =
            |phrase: &str| line.get(..phrase.len()).is_some_and(|start| start.eq_ignore_ascii_case(phrase));
        self.with_initial_of(line).any(starts_with)
    }

    /// Every line of output is asked about, and its first byte rules out nearly all phrases.
    fn with_initial_of(self, line: &str) -> impl Iterator<Item = &'static str> {
        let initial = line.bytes().next().unwrap_or_default();
        self.with_initial(initial.to_ascii_lowercase()).iter().copied()
    }

    pub fn is_in(self, line: &str) -> bool {
        static FINDERS: [OnceLock<LiteralFinder>; Phrase::COUNT] = [const { OnceLock::new() }; Phrase::COUNT];
        let finder = FINDERS[self as usize]
            .get_or_init(|| LiteralFinder::new(self.all().iter().copied(), LetterCase::Exact));
        finder.all(line).next().is_some()
    }
}

/// All that the tables say of one program. A command asks dozens of questions, so it is looked up once.
#[derive(Clone, Copy)]
pub(super) struct ProgramFacts {
    lists: ListSet,
    /// Those for the program, for its family (`Get-*`) and for any program.
    groups: [PatternGroup; 3],
}

/// The patterns that are written for one name.
#[derive(Clone, Copy, Default)]
struct PatternGroup {
    patterns: &'static [Pattern],
    /// The set of their rules.
    rules: u64,
}

impl ProgramFacts {
    pub fn of(program: &str) -> ProgramFacts {
        static FOR_ANY: LazyLock<PatternGroup> = LazyLock::new(|| PatternGroup::named("*"));
        let lists = ListSet::of(program);
        let mut family = PatternGroup::default();
        if program.is_ascii() && !program.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return ProgramFacts { lists, groups: [PatternGroup::named(program), family, *FOR_ANY] };
        }
        // A PowerShell verb names a family. The capital tells `Test-Path` from a script called `test-all`.
        if let Some((verb, noun)) = program.split_once('-')
            && noun.starts_with(char::is_uppercase)
        {
            family = PatternGroup::named(&format!("{}-*", verb.to_ascii_lowercase()));
        }
        ProgramFacts { lists, groups: [PatternGroup::named(&program.to_ascii_lowercase()), family, *FOR_ANY] }
    }

    pub fn is_in(&self, list: List) -> bool {
        self.lists.has(list)
    }

    /// Whether it is in any list of programs.
    pub fn is_known(&self) -> bool {
        let lists = [List::Programs, List::Tools, List::DeepTools, List::Runners, List::Interpreters];
        lists.iter().any(|list| self.is_in(*list))
    }

    pub fn all_patterns(&self) -> impl Iterator<Item = &'static Pattern> {
        self.groups.iter().flat_map(|group| group.patterns)
    }

    pub fn has_patterns(&self, rule: Rule) -> bool {
        self.groups.iter().any(|group| group.rules & (1 << rule as u64) != 0)
    }

    pub fn patterns(&self, rule: Rule) -> impl Iterator<Item = &'static Pattern> {
        let groups = if self.has_patterns(rule) { &self.groups[..] } else { &[] };
        groups.iter().flat_map(|group| group.patterns).filter(move |pattern| pattern.rule == rule)
    }

    /// Whether `rule` has a pattern of this program followed by `word`.
    pub fn lists(&self, rule: Rule, word: &str) -> bool {
        self.patterns(rule).any(|pattern| pattern.parts.first().is_some_and(|part| fits(part, word)))
    }
}

impl PatternGroup {
    fn named(name: &str) -> PatternGroup {
        static BY_NAME: LazyLock<FxHashMap<&str, PatternGroup>> = LazyLock::new(|| {
            let mut groups = FxHashMap::default();
            for patterns in PATTERNS.chunk_by(|left, right| left.program == right.program) {
                let rules = patterns.iter().fold(0, |rules, pattern| rules | 1 << pattern.rule as u64);
                groups.insert(patterns[0].program, PatternGroup { patterns, rules });
            }
            groups
        });
        BY_NAME.get(name).copied().unwrap_or_default()
    }
}

impl Pattern {
    /// `operands` are a command's subcommands and other words that are not flags, in order.
    pub fn matches(&self, operands: &[&str], flags: &[&str]) -> bool {
        let mut rest = operands;
        let mut may_skip = false;
        for part in self.parts {
            match part[0] {
                "..." => may_skip = true,
                "$" if rest.is_empty() => {}
                "$" => return false,
                flag if flag.starts_with('-') => {
                    // A subcommand can be written as a flag.
                    if !flags.iter().chain(operands).any(|word| fits(part, word)) {
                        return false;
                    }
                }
                _ => match rest.iter().position(|word| fits(part, word)) {
                    Some(index) if index == 0 || may_skip => {
                        rest = &rest[index + 1..];
                        may_skip = false;
                    }
                    _ => return false,
                },
            }
        }
        true
    }

    /// How much it says. Of two patterns that match, the one that says more wins.
    pub fn weight(&self) -> usize {
        // `--help` makes a look of any command, however well another pattern describes it.
        if self.program == "*" {
            return usize::MAX;
        }
        self.parts.iter().filter(|part| part[0] != "...").count()
    }
}

/// Whether `word` is one of a pattern's alternatives.
pub(super) fn fits(alternatives: &[&str], word: &str) -> bool {
    alternatives.iter().any(|alternative| match alternative.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None if *alternative == "<version>" => is_version(super::path::file_name(word)),
        None => *alternative == word,
    })
}
