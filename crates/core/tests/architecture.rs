//! What docs/architecture.md says of the code's shape, checked against the source text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use wellworn_core::text::among;

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

struct SourceFile {
    /// From `crates/`, such as `core/src/store/log.rs`.
    path: String,
    /// Without its comments and its unit tests.
    code: String,
}

/// The source of the crates whose path starts with `prefix`.
fn sources(prefix: &str) -> Vec<SourceFile> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(CRATES).sort_by_file_name() {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(CRATES).unwrap().to_string_lossy().replace('\\', "/");
        let is_source = path.split('/').nth(1) == Some("src") && path.ends_with(".rs");
        if is_source && path.starts_with(prefix) && !path.ends_with("/tests.rs") {
            files.push(SourceFile { code: read_code(entry.path()), path });
        }
    }
    assert!(!files.is_empty(), "there is no source under {prefix}");
    files
}

fn read_code(path: &Path) -> String {
    let mut code = String::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        if line == "mod tests {" {
            break;
        }
        if !line.trim_start().starts_with("//") {
            code.push_str(line);
            code.push('\n');
        }
    }
    code
}

/// What the pattern's first group matches, each time.
fn find_all<'t>(pattern: &Regex, text: &'t str) -> Vec<&'t str> {
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

#[track_caller]
fn assert_no_faults(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn a_module_of_core_imports_only_those_listed_after_it() {
    let lib = read_code(&Path::new(CRATES).join("core/src/lib.rs"));
    let order = find_all(&Regex::new(r"mod (\w+);").unwrap(), &lib);
    let rank = |module: &str| order.iter().position(|listed| *listed == module);
    // `crate::store::Log`, or a group such as `crate::{digest, text}`.
    let import = Regex::new(r"\bcrate::(\{[^;]*|\w+)").unwrap();
    let first_segment = Regex::new(r"(?:^|[{,\s])(\w+)").unwrap();

    let mut faults = Vec::new();
    for file in sources("core/") {
        let own_module = file.path.split('/').nth(2).unwrap().trim_end_matches(".rs");
        let Some(own_rank) = rank(own_module) else { continue };
        for imported in find_all(&import, &file.code) {
            for module in find_all(&first_segment, imported) {
                if rank(module).is_some_and(|rank| rank < own_rank) {
                    faults.push(format!("{} imports `{module}`, which is above `{own_module}`", file.path));
                }
            }
        }
    }
    assert_no_faults(&faults);
}

/// The table that a statement changes or selects from. Tables that it only joins, or reads in a
/// subquery, do not count.
fn main_table(literal: &str) -> Option<String> {
    let mut depth = 0;
    let mut outside_brackets = String::new();
    for character in literal.chars() {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ if depth == 0 => outside_brackets.push(character),
            _ => {}
        }
    }
    let mut words = outside_brackets.split_whitespace();
    words.find(|word| ["FROM", "INTO", "UPDATE"].contains(word))?;
    words.next().map(str::to_owned)
}

fn tables() -> BTreeSet<String> {
    let create = Regex::new(r"CREATE TABLE (\w+)").unwrap();
    let mut tables = BTreeSet::new();
    for migration in fs::read_dir(Path::new(CRATES).join("core/src/store/migrations")).unwrap() {
        let sql = fs::read_to_string(migration.unwrap().path()).unwrap();
        tables.extend(find_all(&create, &sql).into_iter().map(str::to_owned));
    }
    tables
}

/// The main table of each SQL statement in `code`.
fn tables_used(code: &str) -> Vec<String> {
    let statement = Regex::new(r#""\s*((?:SELECT|INSERT|UPDATE|DELETE|WITH)\s[^"]*)""#).unwrap();
    find_all(&statement, code).into_iter().filter_map(main_table).collect()
}

#[test]
fn one_type_holds_all_the_sql_of_a_table() {
    let tables = tables();
    let implemented_type = Regex::new(r"^impl(?:<[^>]*>)? (?:.* for )?(\w+)").unwrap();
    let impl_or_function = Regex::new(r"(?m)^(?:impl|(?:pub(?:\(\w+\))? )?fn)\b").unwrap();

    let mut owners: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in sources("core/") {
        for start in impl_or_function.find_iter(&file.code) {
            // rustfmt ends a top-level item in the first column.
            let rest = &file.code[start.start()..];
            let block = rest.split("\n}\n").next().unwrap();
            let owner = match find_all(&implemented_type, block).first() {
                Some(name) => name.to_string(),
                None => format!("a function in {}", file.path),
            };
            for table in tables_used(block) {
                owners.entry(table).or_default().insert(owner.clone());
            }
        }
    }
    assert_eq!(owners["skills"], BTreeSet::from(["Skills".to_owned()]));

    let mut faults = Vec::new();
    for (table, types) in owners {
        if tables.contains(&table) && types.len() > 1 {
            faults.push(format!("`{table}` has SQL in {types:?}"));
        }
    }
    assert_no_faults(&faults);
}

#[test]
fn front_ends_use_neither_the_library_nor_sql() {
    let library = Regex::new(r"\bLibrary(?:::|<)|[&{,:] ?Library\b").unwrap();
    let mut faults = Vec::new();
    for file in sources("cli/").into_iter().chain(sources("server/")) {
        if library.is_match(&file.code) {
            faults.push(format!("{} uses `Library`; call `service` instead", file.path));
        }
        for table in tables_used(&file.code) {
            faults.push(format!("{} has SQL for `{table}`", file.path));
        }
    }
    assert_no_faults(&faults);
}

/// Each command has its `Args`, and the server its own `Result`. Both are written with their module.
const NAMED_BY_MODULE: &str = "Args Result";

#[test]
fn each_type_name_is_defined_once() {
    // An indented `type` is a trait's associated type.
    let definition =
        Regex::new(r"(?m)^(?: *(?:pub\S* )?(?:struct|enum|trait)|(?:pub\S* )?type) ([A-Z]\w*)").unwrap();
    let mut places: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in sources("") {
        for name in find_all(&definition, &file.code) {
            places.entry(name.to_owned()).or_default().push(file.path.clone());
        }
    }
    let mut faults = Vec::new();
    for (name, paths) in places {
        if paths.len() > 1 && !among(&name, NAMED_BY_MODULE) {
            faults.push(format!("`{name}` is defined in {paths:?}"));
        }
    }
    assert_no_faults(&faults);
}

#[test]
fn the_architecture_page_names_only_files_that_exist() {
    let page = fs::read_to_string(Path::new(CRATES).join("../docs/architecture.md")).unwrap();
    let paths = find_all(&Regex::new(r"`(\w+/(?:src|tests)/[^`]*)`").unwrap(), &page);
    assert!(!paths.is_empty());
    let mut faults = Vec::new();
    for path in paths {
        if !Path::new(CRATES).join(path).exists() {
            faults.push(format!("docs/architecture.md names {path}"));
        }
    }
    assert_no_faults(&faults);
}
