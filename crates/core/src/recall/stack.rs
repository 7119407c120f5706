//! The engines and languages that a project uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::text::among;

/// Package, and the engine's name.
const WEB_ENGINES: &[(&str, &str)] = &[
    ("phaser", "phaser"),
    ("three", "three"),
    ("pixi.js", "pixi"),
    ("@babylonjs/core", "babylon"),
    ("babylonjs", "babylon"),
    ("playcanvas", "playcanvas"),
    ("kaplay", "kaplay"),
    ("kaboom", "kaboom"),
    ("excalibur", "excalibur"),
    ("melonjs", "melon"),
    ("p5", "p5"),
    ("aframe", "aframe"),
];
const FRAMEWORKS: &str = "typescript react vue svelte next nuxt astro express electron vite";
/// Manifest, language, and what stands before its version there.
const LANGUAGES: &[(&str, &str, &str)] = &[
    ("Cargo.toml", "rust", "\nrust-version"),
    ("go.mod", "go", "\ngo "),
    ("pyproject.toml", "python", "\nrequires-python"),
    ("requirements.txt", "python", ""),
    ("setup.py", "python", ""),
    ("Gemfile", "ruby", "\nruby "),
    ("composer.json", "php", "\"php\""),
    ("pom.xml", "java", "<java.version>"),
    ("build.gradle", "java", ""),
    ("build.gradle.kts", "java", ""),
    ("build.gradle.kts", "kotlin", ""),
    ("Package.swift", "swift", "swift-tools-version"),
    ("mix.exs", "elixir", "elixir:"),
    ("pubspec.yaml", "dart", " sdk:"),
    ("CMakeLists.txt", "cpp", ""),
    ("build.zig", "zig", ""),
    ("deno.json", "deno", ""),
    ("tsconfig.json", "typescript", ""),
];
const GAME_ENGINES: &str = "godot unity unreal";
const SUBFOLDERS_SEARCHED: usize = 40;
/// A folder with more is data, and a hook has no time to list it.
const SUBFOLDER_ENTRIES: usize = 200;

/// Each engine or language by name, with its version, which is empty if it is not known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stack(pub BTreeMap<String, String>);

fn names_in(folder: &Path, limit: usize) -> BTreeSet<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(limit);
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

impl Stack {
    /// From the manifests between `folder` and the working tree's `root`, and those one level down.
    pub fn detect(folder: &Path, root: &Path) -> Stack {
        let mut stack = Stack::default();
        folder.ancestors().take_while(|it| it.starts_with(root)).for_each(|it| stack.read(it, usize::MAX));
        if !stack.0.keys().any(|name| among(name, GAME_ENGINES)) {
            Stack::of_parts(root).0.iter().for_each(|(name, version)| stack.add(name, version));
        }
        stack
    }

    /// What the folders directly under `root` use.
    fn of_parts(root: &Path) -> Stack {
        let is_own =
            |name: &String| !name.starts_with('.') && !among(name, "node_modules vendor docs examples");
        let parts = names_in(root, usize::MAX).into_iter().filter(is_own).map(|name| root.join(name));
        let mut all = Stack::default();
        for part in parts.filter(|it| it.is_dir()).take(SUBFOLDERS_SEARCHED) {
            let mut own = Stack::default();
            own.read(&part, SUBFOLDER_ENTRIES);
            for (name, version) in own.0 {
                let known = all.0.entry(name).or_insert_with(|| version.clone());
                // Where the parts differ, no one version is the project's.
                if *known != version {
                    known.clear();
                }
            }
        }
        all
    }

    /// From a setting such as `godot 4.2, rust`.
    pub fn named(setting: &str) -> Stack {
        let mut stack = Stack::default();
        for part in setting.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let glued =
                part.find(|c: char| c.is_ascii_digit()).map(|at| part.split_at(at)).filter(|(name, rest)| {
                    among(&name.to_lowercase(), GAME_ENGINES) && !rest.ends_with(['d', 'D'])
                });
            let (name, version) = part
                .split_once(|c: char| c.is_whitespace() || "@=".contains(c))
                .or(glued)
                .unwrap_or((part, ""));
            stack.add(&canonical(name), version.trim());
            if WEB_ENGINES.iter().any(|(_, engine)| *engine == canonical(name)) {
                stack.add("web", version.trim());
            }
        }
        stack
    }

    fn add(&mut self, name: &str, version: &str) {
        let known = self.0.entry(name.to_owned()).or_default();
        if known.is_empty() {
            version.clone_into(known);
        }
    }

    fn read(&mut self, folder: &Path, entries: usize) {
        let names = names_in(folder, entries);
        let text_of = |file: &str| {
            names.contains(file.split('/').next()?).then(|| files::read_text(&folder.join(file)).ok())?
        };
        self.read_games(&names, &text_of);
        self.read_languages(&text_of);
    }

    fn read_games(&mut self, names: &BTreeSet<String>, text_of: &dyn Fn(&str) -> Option<String>) {
        if let Some(text) = text_of("project.godot") {
            // Godot 3 lists no features, and writes format 4.
            let by_format = [("config_version=5", "4"), ("config_version=4", "3")]
                .into_iter()
                .find(|(format, _)| text.contains(format));
            self.add(
                "godot",
                Some(version_after(&text, "config/features"))
                    .filter(|it| !it.is_empty())
                    .or(by_format.map(|it| it.1))
                    .unwrap_or_default(),
            );
        }
        if let Some(text) = text_of("ProjectSettings/ProjectVersion.txt") {
            self.add("unity", version_after(&text, "m_EditorVersion:"));
        }
        for name in names {
            match name.rsplit('.').next() {
                Some("uproject") => {
                    let text = text_of(name).unwrap_or_default();
                    // A source build is named by a GUID, which is no version.
                    self.add(
                        "unreal",
                        Some(version_after(&text, "EngineAssociation"))
                            .filter(|it| it.contains('.'))
                            .unwrap_or_default(),
                    );
                }
                Some("csproj" | "sln" | "fsproj") => self.add("dotnet", ""),
                _ if name == "index.html" => self.add("web", ""),
                _ => {}
            }
        }
    }

    fn read_languages(&mut self, text_of: &dyn Fn(&str) -> Option<String>) {
        for (manifest, language, label) in LANGUAGES {
            if let Some(text) = text_of(manifest) {
                self.add(language, if label.is_empty() { "" } else { version_after(&text, label) });
            }
        }
        let Some(text) = text_of("package.json") else { return };
        let package: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let version = |name: &str| {
            ["dependencies", "devDependencies", "peerDependencies"]
                .iter()
                .find_map(|group| package[group][name].as_str())
        };
        self.add("node", package["engines"]["node"].as_str().unwrap_or_default());
        self.add("javascript", "");
        for (name, version) in FRAMEWORKS.split(' ').filter_map(|name| Some((name, version(name)?))) {
            self.add(name, version);
        }
        for (engine, version) in
            WEB_ENGINES.iter().filter_map(|(package, engine)| Some((engine, version(package)?)))
        {
            self.add(engine, version);
            self.add("web", version);
        }
    }

    /// Whether a skill for one of `engines`, in `range`, fits. An unknown version is given the benefit of the doubt.
    pub fn fits(&self, engines: Option<&str>, range: Option<&str>) -> bool {
        let is_in_range = |version: &String| {
            range.is_none_or(|range| numbers(version).is_empty() || in_range(&numbers(version), range))
        };
        let names: Vec<String> =
            engines.into_iter().flat_map(|engines| engines.split(',')).map(canonical).collect();
        if names.is_empty() || names.iter().any(|name| among(name, "any all *")) {
            return self
                .0
                .iter()
                .filter(|(name, _)| among(name, GAME_ENGINES) || *name == "web")
                .all(|(_, version)| is_in_range(version));
        }
        names.iter().filter_map(|name| self.0.get(name)).any(is_in_range)
    }
}

fn canonical(name: &str) -> String {
    let aliases = [
        ("unreal", "ue ue4 ue5 unrealengine"),
        ("unity", "unity3d"),
        ("go", "golang"),
        ("javascript", "js"),
        ("typescript", "ts"),
        ("cpp", "c++ c"),
        ("dotnet", "net csharp c#"),
        ("web", "html5 browser"),
    ];
    let name = name.to_lowercase().replace([' ', '.', '-', '_'], "");
    let name = name.strip_suffix("js").filter(|rest| !rest.is_empty()).unwrap_or(&name);
    aliases.into_iter().find(|(_, others)| among(name, others)).map_or(name, |(usual, _)| usual).to_owned()
}

/// The first version on the rest of the line that holds `label`.
fn version_after<'t>(text: &'t str, label: &str) -> &'t str {
    let line = text.split_once(label).and_then(|(_, rest)| rest.lines().next()).unwrap_or_default();
    line.trim_start_matches(|c: char| !c.is_ascii_digit())
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '.')
        .next()
        .unwrap_or_default()
}

/// `2022.3.10f1` gives 2022, 3 and 10; `^3.60` gives 3 and 60; `4.x` gives 4.
fn numbers(version: &str) -> Vec<u64> {
    let parts = version_after(version, "").split('.');
    parts.map_while(|part| part.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()).collect()
}

/// Only as many parts are compared as both have, so that `<=4` takes in 4.3.
fn in_range(version: &[u64], range: &str) -> bool {
    let holds = |bound: &str| {
        let operator = bound.trim_end_matches(|c: char| !"<>=^~".contains(c));
        // three.js calls 0.150 "r150".
        let wanted: Vec<u64> =
            bound[operator.len()..].starts_with('r').then_some(0).into_iter().chain(numbers(bound)).collect();
        let order = |parts: usize| {
            version
                .iter()
                .zip(&wanted)
                .take(parts)
                .map(|(ours, theirs)| ours.cmp(theirs))
                .find(|order| order.is_ne())
                .unwrap_or(std::cmp::Ordering::Equal)
        };
        let all = order(usize::MAX);
        match operator {
            _ if wanted.is_empty() => true,
            _ if bound.ends_with('+') => all.is_ge(),
            ">=" => all.is_ge(),
            ">" => all.is_gt(),
            "<=" => all.is_le(),
            "<" => all.is_lt(),
            "!=" => all.is_ne(),
            "^" => all.is_ge() && order(if wanted[0] == 0 { 2 } else { 1 }).is_eq(),
            "~" | "~>" | "~=" => all.is_ge() && order(2).is_eq(),
            _ => all.is_eq(),
        }
    };
    range.split("||").any(|option| {
        let option = option
            .split_once('-')
            .filter(|(_, high)| high.trim_start().starts_with(|c: char| c.is_ascii_digit()))
            .map_or(option.to_owned(), |(low, high)| format!(">={} <={}", low.trim(), high.trim()));
        ["= ", "> ", "< ", "^ ", "~ "]
            .iter()
            .fold(option, |option, spaced| option.replace(spaced, spaced.trim()))
            .split([' ', ','])
            .all(holds)
    })
}

#[cfg(test)]
mod tests {
    use super::Stack;

    #[test]
    fn the_setting_is_read_as_people_write_it() {
        for setting in ["godot4", "Godot=4.2", "godot\u{a0}4.2"] {
            assert!(
                Stack::named(setting).fits(Some("godot"), Some("4"))
                    && !Stack::named(setting).fits(Some("godot"), Some("3"))
            );
        }
        assert!(Stack::named("phaser 3.60").fits(Some("web"), Some(">=3")));
    }

    #[test]
    fn versions_compare() {
        for (version, range, fits) in [
            ("2022.3.10f1", ">=2021.3", true),
            ("2022.3.10f1", "<2022.3.9", false),
            ("6000.0.1f1", ">= 2022, <6000", false),
            ("^3.60", ">=3", true),
            ("^3.60", "^3.7", true),
            ("3.60.0", "^3.70", false),
            ("0.160.0", "^0.159", false),
            ("4.3", "4.x", true),
            ("4.3", "<=4", true),
            ("4.3", "3 || ~4.2", false),
            ("4.3", "4.1 - 4.4", true),
            ("3.5", "4+", false),
            ("3.60", "^ 3.50", true),
            ("3.60", "3.0-3.80", true),
            ("3.60", "!=3.60", false),
            ("0.160.0", ">=r150", true),
            ("0.160.0", ">=r170", false),
            ("latest", ">=9", true),
        ] {
            assert_eq!(
                Stack::named(&format!("Three.js {version}")).fits(Some("unity, threejs"), Some(range)),
                fits,
                "{version} in {range}"
            );
        }
    }
}
