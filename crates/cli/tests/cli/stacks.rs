//! Learning in ecosystems whose tools are named, ordered or heard in their own way.

use wellworn_testkit::{Home, Transcript};

use crate::topics::{bodies, learned, only_body, session};

/// Three sessions that each do the same.
fn thrice(work: impl Fn(Transcript) -> Transcript) -> Home {
    learned((1..=3).map(|day| work(session(day).prompt("Go on.").edit(&format!("src/{day}.x")))))
}

#[test]
fn a_deployment_is_no_check_and_waits_to_be_asked_for() {
    let home = learned((1..=6).map(|day| {
        let mut planned = session(day).prompt("Go on.").ok("terraform fmt").ok("terraform validate");
        if day % 2 == 0 {
            planned = planned.edit("infra/main.tf").ok("terraform apply -auto-approve");
        }
        planned.ok("git commit -am x")
    }));
    assert_eq!(home.names(&["pending"]), ["deploy-changes", "verify-changes"]);
    let pending = home.json(&["pending"]);
    assert!(pending[0]["description"].as_str().unwrap().contains("when the user asks"), "{pending}");
    assert!(!pending[1]["body"].as_str().unwrap().contains("apply"), "{pending}");
}

#[test]
fn breaking_a_lock_needs_consent() {
    let body = only_body(&thrice(|start| {
        let locked = start.fail("terraform plan", "Error: Error acquiring the state lock");
        locked.ok("terraform force-unlock -force 1234").ok("terraform plan")
    }));
    assert!(body.contains("Get the user's consent first. Run `terraform force-unlock"), "{body}");
}

#[test]
fn checks_of_one_kind_keep_the_order_in_which_they_ran() {
    let body = only_body(&learned((1..=6).map(|day| {
        let start = session(day).prompt("Go on.");
        let configured = if day % 2 == 0 { start.ok("cmake -S . -B build") } else { start };
        configured.ok("cmake --build build").ok("ctest --test-dir build").ok("git commit -am x")
    })));
    assert!(body.contains("1. Run `cmake -S . -B build`.\n2. Run `cmake --build build`."), "{body}");
}

#[test]
fn a_rerun_after_other_work_did_not_pass_unchanged() {
    let home = thrice(|start| {
        let failed = start.fail("make site", "error: the index is stale");
        failed.shell("./reindex.sh | head", 0, "error: skipped one").ok("make site")
    });
    assert!(bodies(&home).iter().all(|body| !body.contains("unchanged")), "{:?}", bodies(&home));
}

#[test]
fn a_cure_is_found_whatever_the_tool() {
    let refused = "The connection to the server localhost:8080 was refused";
    let toolchain = "cmake -S . -DCMAKE_TOOLCHAIN_FILE=$VCPKG_ROOT/vcpkg.cmake";
    for (failing, error, working) in [
        ("kubectl get pods", refused, "kubectl --context staging get pods"),
        ("php artisan migrate", "getaddrinfo for mysql failed", "./vendor/bin/sail artisan migrate"),
        (
            "xcodebuild -project Shop.xcodeproj build",
            "App.swift:2:8: error: no such module 'Maps'",
            "xcodebuild -workspace Shop.xcworkspace build",
        ),
        ("cmake -S .", "CMake Error at CMakeLists.txt:18:\n  Could not find a package", toolchain),
    ] {
        let body = only_body(&thrice(|start| start.fail(failing, error).ok(working)));
        assert!(body.contains(&format!("1. Run `{working}`.")) && body.contains("## Avoid"), "{body}");
    }
}

#[test]
fn an_error_in_a_box_is_seen_behind_a_pipe() {
    let body = only_body(&thrice(|start| {
        let failed = start.shell("terraform validate 2>&1 | tail", 0, "╷\n│ Error: Module not installed\n╵");
        failed.ok("terraform init").ok("terraform validate")
    }));
    assert!(body.contains("1. Run `terraform init`."), "{body}");
}

#[test]
fn a_generator_is_known_by_its_name_in_any_style() {
    for generator in ["./gradlew generateJooq", "swiftgen"] {
        let body =
            only_body(&thrice(|start| start.edit("schema/shop.sql").ok(generator).ok("git commit -am x")));
        assert!(body.contains(generator) && body.contains("schema/shop.sql"), "{body}");
    }
    let only_started = learned((1..=3).map(|day| {
        session(day).prompt("Go on.").ok(&format!("php artisan make:migration add_column_{day}x"))
    }));
    assert_eq!(bodies(&only_started), [""; 0]);
}

#[test]
fn a_release_is_asked_for_names_its_version_file_and_holds_no_other_commit() {
    let home = learned((1..=8).map(|day| {
        let fixed = session(day).prompt("Go on.").edit(&format!("src/{day}.rs")).ok("git commit -am x");
        if day % 2 == 1 {
            return fixed.ok(&format!("git push -u origin fix/{day}"));
        }
        let raised = fixed.answer("Done.").prompt("Cut it.").edit("Cargo.toml").ok("./scripts/notes.sh");
        raised
            .ok("git add -A")
            .ok("git commit -m v")
            .ok(&format!("git tag v1.{day}.0"))
            .ok("git push --follow-tags")
    }));
    let release = &home.json(&["pending"])[0];
    assert_eq!(release["description"], "Cut a release: use when the user asks for a release.");
    let body = release["body"].as_str().unwrap();
    assert!(body.contains("1. Update `Cargo.toml` for the new version."), "{body}");
    assert!(
        body.contains("git push --follow-tags") && !body.contains("origin") && !body.contains("git add"),
        "{body}"
    );
    assert!(!release["before"].to_string().contains("git commit"), "{release}");
}

#[test]
fn types_that_another_package_exports_need_its_build() {
    let body = only_body(&thrice(|start| {
        let failed =
            start.fail("pnpm -F web typecheck", "a.ts(1,2): error TS2339: Property 'x' does not exist");
        failed.ok("pnpm -F db build").ok("pnpm -F web typecheck")
    }));
    assert!(body.contains("TS2339") && body.contains("1. Run `pnpm -F db build`."), "{body}");
}

#[test]
fn a_step_that_cures_one_error_does_not_take_the_credit_for_another() {
    let no_user = "Error: no such table: users";
    let home = learned((1..=5).map(|day| {
        let start = session(day).prompt("Go on.");
        match day {
            1 => start.fail("make e2e", no_user).ok("make codegen").ok("make seed").ok("make e2e"),
            2 => start.fail("make e2e", no_user).ok("make seed").ok("make e2e"),
            _ => start
                .fail("make lint", "Error: Cannot find module './gen'")
                .ok("make codegen")
                .ok("make lint"),
        }
    }));
    let has_cure = |body: &String| body.contains("no such table") && body.contains("`make seed`");
    assert!(bodies(&home).iter().any(has_cure), "{:#?}", bodies(&home));
}

#[test]
fn a_flag_that_only_lost_its_value_was_not_missing() {
    let home = thrice(|start| {
        let failed = start.fail("crew send --json hello", "error: unknown argument hello");
        failed.ok("crew send --json")
    });
    assert!(bodies(&home).iter().all(|body| !body.contains("Without `--json`")), "{:#?}", bodies(&home));
}

#[test]
fn a_formatter_is_taught_with_a_slot_though_its_file_was_always_the_same() {
    let body = only_body(&thrice(|start| start.ok("gofmt -w cart/sum.go").ok("go test ./...")));
    assert!(body.contains("`gofmt -w <file>`"), "{body}");
}

#[test]
fn trying_one_feature_by_hand_is_no_check() {
    let home = learned((1..=10).map(|day| {
        let tested = session(day).prompt("Go on.").ok("make lint").ok("make test");
        let tried = if day <= 3 { tested.ok("stripe trigger invoice.paid") } else { tested };
        tried.ok("git commit -am x")
    }));
    let checks = bodies(&home).into_iter().find(|body| body.contains("make lint")).unwrap();
    assert!(!checks.contains("stripe"), "{checks}");
}

#[test]
fn sessions_that_start_with_the_agents_words_are_not_taken_for_one() {
    let home = learned((1..=3).map(|day| session(day).answer("Going on.").ok("make lint").ok("make test")));
    assert_eq!(home.json(&["pending"])[0]["evidence"]["sessions"], 3);
}

#[test]
fn the_code_that_is_released_is_no_file_of_versions() {
    let drafts = bodies(&learned((1..=6).map(|day| {
        let edited = session(day).prompt("Go on.").edit("src/app.ts").edit("VERSION.txt");
        edited.ok("npm run deploy").ok(&format!("git tag v1.2.{day}")).ok("git push --tags")
    })));
    assert!(drafts.concat().contains("Update `VERSION.txt` for the new version"), "{drafts:?}");
}
