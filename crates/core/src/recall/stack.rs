//! The engines and languages that a project uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::versions::{self, version_after};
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
        for above in folder.ancestors().take_while(|above| above.starts_with(root)) {
            stack.read(above, usize::MAX);
        }
        if !stack.0.keys().any(|name| among(name, GAME_ENGINES)) {
            for (name, version) in Stack::of_parts(root).0 {
                stack.add(&name, &version);
            }
        }
        stack
    }

    /// What the folders directly under `root` use.
    fn of_parts(root: &Path) -> Stack {
        let is_own =
            |name: &String| !name.starts_with('.') && !among(name, "node_modules vendor docs examples");
        let parts = names_in(root, usize::MAX).into_iter().filter(is_own).map(|name| root.join(name));
        let mut all = Stack::default();
        for part in parts.filter(|part| part.is_dir()).take(SUBFOLDERS_SEARCHED) {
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
            let (name, version) = name_and_version(part);
            let name = canonical(name);
            stack.add(&name, version.trim());
            if WEB_ENGINES.iter().any(|(_, engine)| *engine == name) {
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
            let first_part = file.split('/').next()?;
            if names.contains(first_part) { files::read_text(&folder.join(file)).ok() } else { None }
        };
        self.read_games(&names, &text_of);
        self.read_languages(&text_of);
    }

    fn read_games(&mut self, names: &BTreeSet<String>, text_of: &dyn Fn(&str) -> Option<String>) {
        if let Some(text) = text_of("project.godot") {
            self.add("godot", godot_version(&text));
        }
        if let Some(text) = text_of("ProjectSettings/ProjectVersion.txt") {
            self.add("unity", version_after(&text, "m_EditorVersion:"));
        }
        for name in names {
            match name.rsplit('.').next() {
                Some("uproject") => {
                    let text = text_of(name).unwrap_or_default();
                    let version = version_after(&text, "EngineAssociation");
                    // A source build is named by a GUID, which is no version.
                    self.add("unreal", if version.contains('.') { version } else { "" });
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
        for framework in FRAMEWORKS.split(' ') {
            if let Some(version) = version(framework) {
                self.add(framework, version);
            }
        }
        for (package, engine) in WEB_ENGINES {
            if let Some(version) = version(package) {
                self.add(engine, version);
                self.add("web", version);
            }
        }
    }

    /// Whether a skill for one of `engines`, in `range`, fits. An unknown version is given the benefit of the doubt.
    pub fn fits(&self, engines: Option<&str>, range: Option<&str>) -> bool {
        let is_in_range = |version: &String| range.is_none_or(|range| versions::may_be_in(version, range));
        let names: Vec<String> =
            engines.into_iter().flat_map(|engines| engines.split(',')).map(canonical).collect();
        if names.is_empty() || names.iter().any(|name| among(name, "any all *")) {
            let mut own_engines =
                self.0.iter().filter(|(name, _)| among(name, GAME_ENGINES) || *name == "web");
            return own_engines.all(|(_, version)| is_in_range(version));
        }
        names.iter().filter_map(|name| self.0.get(name)).any(is_in_range)
    }
}

/// Of `godot 4.2`, `godot@4.2` or `godot4`. The digit in `unity3d` or `p5` is part of the name.
fn name_and_version(text: &str) -> (&str, &str) {
    if let Some(parts) = text.split_once(|c: char| c.is_whitespace() || "@=".contains(c)) {
        return parts;
    }
    if let Some(first_digit) = text.find(|c: char| c.is_ascii_digit()) {
        let (name, version) = text.split_at(first_digit);
        if among(&name.to_lowercase(), GAME_ENGINES) && !version.ends_with(['d', 'D']) {
            return (name, version);
        }
    }
    (text, "")
}

/// From the text of `project.godot`. Godot 3 lists no features, and writes format 4.
fn godot_version(project: &str) -> &str {
    match version_after(project, "config/features") {
        "" if project.contains("config_version=5") => "4",
        "" if project.contains("config_version=4") => "3",
        listed => listed,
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
    match aliases.into_iter().find(|(_, others)| among(name, others)) {
        Some((usual, _)) => usual.to_owned(),
        None => name.to_owned(),
    }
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
