//! Each test has a user of its own, since a job's end kills all of its user's processes.

use std::process::Command;

use serde_json::{Value, json};

use super::github::{GitHub, TOKEN};
use crate::support::server::{Server, send};
use crate::support::{Ran, Sandbox, wait_until};

const SECRET: &str = "webhook-secret";
/// The ids of a listed person, and of one who has claimed the same login.
const REVIEWER: u64 = 5_000_000_001;
const NAMESAKE: u64 = 5_000_000_002;

pub(crate) struct Project {
    pub(crate) sandbox: Sandbox,
    github: GitHub,
    uid: u32,
    /// Variables for the job, as YAML.
    environment: String,
    build: &'static str,
}

impl Project {
    /// An engine in C, which `build.sh` builds.
    pub(crate) fn new(uid: u32) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("repo/engine.c", include_str!("../../engine/scripted.c"));
        sandbox.write(
            "repo/build.sh",
            "cc -shared -fPIC engine.c -o \"$OUT/libengine.so\"\n",
        );
        Self::around(sandbox, uid, "[sh build.sh]")
    }

    fn around(sandbox: Sandbox, uid: u32, build: &'static str) -> Self {
        sandbox.write("ok/ok.wasm", b"\0asm\x01\0\0\0");
        sandbox.write("suites/quick.suite", "../ok/ok.wasm\n");
        sandbox.shell("mkdir -m 1777 jobs; chmod 755 ..");
        let github = GitHub::start();
        github.records().base = sandbox.commit("repo");
        Self {
            sandbox,
            github,
            uid,
            environment: String::new(),
            build,
        }
    }

    /// A commit of the pull request, whose build first runs these lines.
    pub(crate) fn push(&self, lines: &str) -> String {
        self.sandbox.shell("cd repo; git checkout -q -B topic main");
        self.sandbox.write("lines", format!("{lines}\n"));
        self.sandbox
            .shell("cd repo; git show main:build.sh | cat ../lines - >build.sh");
        let commit = self.sandbox.commit("repo");
        self.sandbox
            .shell(&format!("git -C repo branch kept-{commit}"));
        self.github.records().commits.push(commit.clone());
        commit
    }

    /// `more` is YAML: other keys of `pull_requests`, and then whatever else.
    pub(crate) fn command(&self, more: &str) -> Command {
        let Self {
            sandbox,
            github,
            uid,
            environment,
            build,
        } = self;
        let settings = format!(
            "server:\n  pull_requests:\n    user: '{uid}'\n    github_user_ids: [{REVIEWER}]\n    accounts: [ci]\n    api: {}\n    \
             folder: jobs\n    environment: {{ GIVEN: 'yes', {environment} }}\n    repositories:\n      \
             o/r: {{ url: '{}', targets: [quick], arguments: [--processes=3, -mtime, -mcode-bytes], build: {build} }}\n    {more}",
            github.url,
            sandbox.path("repo").display()
        );
        sandbox.write("etalon.yaml", settings);
        let mut command = sandbox.command("serve --port 0");
        command.envs([
            ("ETALON_GITHUB_TOKEN", TOKEN),
            ("ETALON_WEBHOOK_SECRET", SECRET),
        ]);
        command
    }

    fn serve(&self, more: &str) -> Server {
        self.sandbox.serve_with(&mut self.command(more))
    }

    /// The only one, once all jobs have ended.
    #[track_caller]
    pub(crate) fn comment(&self, server: &Server) -> String {
        server.wait_for_no("open_jobs");
        server.wait_for_no("unposted_comments");
        let mut comments = self.github.our_comments();
        assert_eq!(comments.len(), 1, "{comments:?}");
        comments.remove(0)
    }

    fn processes(&self) -> usize {
        let script = format!(
            "grep -l '^Uid:.{}' /proc/[0-9]*/status 2>/dev/null | xargs -r grep -L '^State:.Z' 2>/dev/null | wc -l",
            self.uid
        );
        self.sandbox.shell(&script).parse().unwrap()
    }
}

pub(crate) fn ask(server: &Server, commit: &str) -> (u16, Value) {
    send(
        server
            .post("/jobs")
            .json(&json!({"repository": "o/r", "pull_request": 7, "commit": commit})),
    )
}

fn deliver(
    server: &Server,
    id: u32,
    user: u64,
    text: &str,
    repository: &str,
    secret: &str,
) -> (u16, Value) {
    let body = json!({"action": "created", "issue": {"number": 7, "pull_request": {}}, "repository": {"full_name": repository},
                      "comment": {"id": id, "body": text, "user": {"id": user, "login": "reviewer"}}})
    .to_string();
    let signature = ring::hmac::sign(
        &ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes()),
        body.as_bytes(),
    );
    let request = server
        .client
        .post(format!("{}/api/v1/github", server.url))
        .header("x-github-event", "issue_comment");
    send(
        request
            .header(
                "x-hub-signature-256",
                format!("sha256={}", hex::encode(signature)),
            )
            .body(body),
    )
}

#[test]
fn a_listed_persons_signed_comment_is_answered_in_one_comment_through_pages_and_rate_limits() {
    let project = Project::new(61201);
    let broken = project.push("echo '```@everyone' >&2; exit 1");
    let head = project.push("true");
    let mark = "<!-- etalon 127.0.0.1 -->";
    let others = (0..150).map(|id| json!({"id": id, "body": mark, "user": {"login": "someone"}}));
    project.github.records().comments.extend(others);
    project
        .github
        .records()
        .comments
        .push(json!({"id": 150, "body": mark, "user": {"login": "etalon-bot"}}));
    project.github.records().limits = 2;
    let server = project.serve("");
    let text = format!("/etalon {head} quick\r\nThanks.");
    assert_eq!(deliver(&server, 1, REVIEWER, &text, "o/r", "guess").0, 401);
    assert_eq!(deliver(&server, 1, NAMESAKE, &text, "o/r", SECRET).0, 403);
    assert_eq!(
        deliver(&server, 1, REVIEWER, &text, "o/other", SECRET).0,
        403
    );
    assert_eq!(
        deliver(&server, 1, REVIEWER, &format!("> {text}"), "o/r", SECRET).1["job"],
        Value::Null
    );
    assert_eq!(
        deliver(&server, 1, REVIEWER, &text, "o/r", SECRET).1["job"],
        1
    );
    let comment = project.comment(&server);
    assert!(
        comment.contains("| execution | ok |")
            && comment.contains(&format!("head@{}", &head[..12])),
        "{comment}"
    );
    assert_eq!(
        deliver(&server, 1, REVIEWER, &text, "o/r", SECRET).1["job"],
        Value::Null
    );
    assert!(
        project.github.records().comments[..150]
            .iter()
            .all(|comment| comment["body"] == mark)
    );
    assert_eq!(project.github.records().impatient, 0);

    deliver(
        &server,
        2,
        REVIEWER,
        &format!("/etalon {}", &head[..12]),
        "o/r",
        SECRET,
    );
    let comment = project.comment(&server);
    assert!(
        comment.contains("give all 40 digits") && comment.contains("| execution | ok |"),
        "{comment}"
    );
    project.github.records().comments.pop();
    assert_eq!(ask(&server, &broken).0, 202);
    let comment = project.comment(&server);
    assert!(
        comment.contains("does not build") && comment.contains("\n        ```@everyone\n"),
        "{comment}"
    );
    assert!(
        server
            .get("/jobs/3")
            .as_str()
            .unwrap()
            .contains("does not build")
    );
    assert_eq!(ask(&server, "topic").0, 400);
    ask(&server, &"0".repeat(40));
    assert!(
        project
            .comment(&server)
            .contains("is not a commit of this pull request")
    );
}

#[test]
fn a_job_is_another_user_with_nothing_of_the_servers_and_leaves_nothing_behind() {
    let project = Project::new(61202);
    let data = project.sandbox.data();
    let cache = project.sandbox.cache();
    project.sandbox.shell("mkdir -p ../cache/v1");
    let head = project.push(&format!(
        "echo \"user $(id -u) in $(id -G), given $GIVEN, with $(env | grep -c secret) secrets\"
         ls {0} || echo no data; cat {0}/history.db || echo no database; touch {1}/v1/x || echo no cache
         setsid sleep 1000 & exit 1",
        data.display(),
        cache.display()
    ));
    let server = project.serve("");
    ask(&server, &head);
    let comment = project.comment(&server);
    for part in [
        "user 61202 in 61202, given yes, with 0 secrets",
        "no data\n",
        "no database",
        "no cache",
    ] {
        assert!(comment.contains(part), "{part}: {comment}");
    }
    assert_eq!(
        (project.processes(), &*project.sandbox.shell("ls jobs")),
        (0, "")
    );
    drop(server);
    project.sandbox.shell("chmod 777 ../cache/v1");
    Ran::of(&mut project.command(""))
        .exits(2)
        .says("61202 can write to");
    Ran::of(&mut project.command("github_users: [reviewer]"))
        .exits(2)
        .says("list ids under `github_user_ids`");
    let project = Project { uid: 0, ..project };
    Ran::of(&mut project.command(""))
        .exits(2)
        .says("is not for jobs alone");
}

#[test]
fn settings_that_would_fail_every_job_are_refused_at_the_start() {
    let project = Project::new(61206);
    for (edit, message) in [
        ("sed -i s/--processes/--procs/ etalon.yaml", "o/r.arguments"),
        ("sed -i s/quick/quikc/ etalon.yaml", "o/r.targets"),
        ("chmod 555 jobs", "pull_requests.folder: 61206 cannot write"),
    ] {
        let mut command = project.command("");
        project.sandbox.shell(edit);
        Ran::of(&mut command).exits(2).says(message);
    }
}

#[test]
fn jobs_take_turns_survive_a_kill_and_are_ended_at_their_limits() {
    let project = Project::new(61203);
    let flag = project.sandbox.path("jobs/flag").display().to_string();
    let first = project.push(&format!("[ -e {flag} ] || {{ touch {flag}; sleep 1000; }}"));
    let second = project.push("true");
    let endless = project.push("sleep 1000");
    let server = project.serve("");
    let ids = [&first, &second, &first].map(|commit| ask(&server, commit).1["id"].clone());
    assert_eq!(ids, [1, 2, 1]);
    wait_until("the first has begun", || {
        std::path::Path::new(&flag).exists()
    });
    let states = |server: &Server| {
        [1, 2].map(|id| server.get(&format!("/api/v1/jobs/{id}"))["state"].clone())
    };
    assert_eq!(states(&server), ["running", "queued"]);
    drop(server);
    let server = project.serve("");
    assert!(project.comment(&server).contains(&second));
    assert_eq!(states(&server), ["done", "done"]);
    for (redirection, file, mib) in [("", "job.log", 16), (">&3", "job.jsonl", 32)] {
        ask(
            &server,
            &project.push(&format!("yes a loop {redirection} || sleep 1000")),
        );
        let comment = project.comment(&server);
        assert!(comment.contains(&format!("over {mib} MiB")), "{comment}");
        let stored = project.sandbox.data().join(file).metadata().unwrap();
        assert_eq!(stored.len(), (mib << 20) + 1);
        assert_eq!(project.processes(), 0);
    }
    drop(server);
    let server = project.serve("time_limit_seconds: 2");
    ask(&server, &endless);
    assert!(project.comment(&server).contains("it took over 2 s"));
    assert_eq!(project.processes(), 0);
}

#[test]
fn a_cargo_workspace_is_built_by_the_job_and_held_against_its_merge_base() {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    let mut project = Project::around(sandbox, 61204, "[]");
    let sandbox = &project.sandbox;
    // The toolchain may be in a home folder that is closed to others.
    sandbox.shell(
        "from=$(rustc --print sysroot) host=$(rustc --print host-tuple); mkdir -p rust/bin rust/lib/rustlib
         copy() { to=$1; shift; cp -al \"$@\" $to 2>/dev/null || cp -a \"$@\" $to; }
         copy rust/bin $from/bin/cargo $from/bin/rustc; copy rust/lib $from/lib/*.so*; copy rust/lib/rustlib $from/lib/rustlib/$host",
    );
    project.environment = format!(
        "PATH: '{}:/usr/bin:/bin'",
        sandbox.path("rust/bin").display()
    );
    sandbox.shell("git -C repo checkout -qb topic");
    sandbox.set_size(2);
    let head = sandbox.commit("repo");
    sandbox.shell("git -C repo checkout -q main");
    sandbox.set_size(50);
    project.github.records().base = sandbox.commit("repo");
    project.github.records().commits.push(head.clone());
    let server = project.serve("");
    ask(&server, &head);
    let comment = project.comment(&server);
    assert!(
        comment.contains("| 1 B | 2 B | 2.00x larger |"),
        "{comment}"
    );
}
