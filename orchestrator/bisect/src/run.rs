//! Sets a search up on a real engine, and gathers what it found.

use std::path::PathBuf;

use etalon_model::{Conditions, Digest, Phase, RunHeader};
use etalon_report::{difference_text, top_difference};
use etalon_runner::{Commits, Plan, RunSession};
use etalon_support::{Failure, Fault, Result, short_rev};
use etalon_workspace::Context;
use serde_json::{Value, json};

use crate::commit_tester::CommitTester;
use crate::graph::GitGraph;
use crate::predicate::GitBisection;
use crate::{BisectRequest, CommitVerdict, Graph, Journal, SearchRules, search, text};

/// How many functions of the culprit's profile to show.
const TOP_FUNCTIONS: usize = 10;

/// What a bisection found.
pub struct Bisection {
    pub text: String,
    pub json: Value,
}

/// A search that is ready to begin, with its two ends built.
struct Search<'a> {
    journal: Journal<CommitTester<'a>>,
    log: PathBuf,
    mirror: PathBuf,
    good: String,
    /// The good commit that was asked for, if it is on another branch. `good` is then the merge base.
    aside: Option<String>,
    bad: String,
    rules: SearchRules,
}

pub fn run(context: &Context, request: &BisectRequest) -> Result<Bisection> {
    let search = Search::prepare(context, request)?;
    search.run(context, request).map_err(with_next_step)
}

/// One step of `git bisect run`.
pub fn judge_head(context: &Context, mut request: BisectRequest) -> Result<CommitVerdict> {
    let git = GitBisection::read(context, &request)?;
    request.good = Some(git.good);
    request.bad = Some(git.bad);
    let engine = request.run.engines.get_or_insert_default();
    engine.source.repository = Some(git.repository);
    let mut prepared = Search::prepare(context, &request)?;
    let journal = &mut prepared.journal;
    let ends = [&*prepared.good, &prepared.bad];
    // The log stays unfinished, so that the next step need not confirm the change again.
    let verdict =
        search::predicate(journal, &git.commit, ends, prepared.rules).map_err(with_next_step)?;
    let Some(verdict) = verdict else {
        journal.finish()?;
        return Err(Failure::check(
            "no change could be confirmed between the good and the bad commit; check them, or raise --time-limit",
        ));
    };
    Ok(verdict)
}

fn with_next_step(failure: Failure) -> Failure {
    match failure.fault {
        Fault::Interrupted => {
            Failure::new(failure.fault, "interrupted; repeat the command to go on")
        }
        _ => failure,
    }
}

impl<'a> Search<'a> {
    fn prepare(context: &'a Context, request: &BisectRequest) -> Result<Self> {
        let mut run = request.run.clone();
        run.is_check = true;
        // Mistakes in these two are found before any repository is fetched.
        run.checked_settings()?;
        run.benchmarks.resolve(&context.workspace)?;
        let commits = Commits::take_from(context, &mut run)?;
        let good = commits.resolve("--good", request.good.as_deref().unwrap_or_default())?;
        let bad = commits.resolve("--bad", request.bad.as_deref().unwrap_or_default())?;
        let mirror = commits.mirror(&[&good, &bad])?;
        let fork = context.git(&mirror).merge_base([&good, &bad])?;
        let (good, aside) = match fork.filter(|fork| ![&good, &bad].contains(&fork)) {
            Some(fork) => (fork, Some(good)),
            None => (good, None),
        };
        if let Some(aside) = &aside {
            context.note(text::merge_base(aside, &good));
        }
        // Ends that make no range are refused before anything is built.
        GitGraph(context.git(&mirror)).path(&good, &bad)?;

        let mut plan = Plan::resolve(context, run)?.complete()?;
        plan.engines = vec![
            commits.needed_engine("--good", &good)?,
            commits.needed_engine("--bad", &bad)?,
        ];
        let header = RunSession::checked_header(context, &plan)?;
        let tester =
            CommitTester::new(context, commits, &plan.benchmarks, header.settings.clone())?;
        let rules = SearchRules {
            subjects: tester.subjects(),
            threshold: header.settings.threshold_percent,
            precision: header.settings.deciding().precision(),
            rounds: request.max_rounds,
            seconds: request.time_limit,
        };

        let question = question(header, &good, &bad);
        let log = request.log.clone().unwrap_or_else(|| {
            let name = format!(
                "bisections/{}.jsonl",
                Digest::of(question.to_string()).short()
            );
            context.workspace.settings.data_dir.join(name)
        });
        let mut journal = Journal::open(tester, &log, question)?;
        if request.restart || (journal.is_finished() && !request.resume) {
            journal.restart()?;
        }
        context.note(match journal.answers() {
            (0, _) => format!("logging to {}", log.display()),
            (builds, rounds) => format!(
                "resuming from {}, which has {builds} builds and {rounds} rounds",
                log.display()
            ),
        });
        Ok(Self {
            journal,
            log,
            mirror,
            good,
            aside,
            bad,
            rules,
        })
    }

    fn run(mut self, context: &Context, request: &BisectRequest) -> Result<Bisection> {
        let journal = &mut self.journal;
        let rules = self.rules;
        let ends = [&*self.good, &self.bad];
        let graph = GitGraph(context.git(&self.mirror));
        let findings = search::bisect(journal, &graph, ends, rules, request.revert_check)?;
        let culprits = findings.culprits.iter();
        let main_culprit =
            culprits.max_by(|a, b| a.share.unwrap_or(0.0).total_cmp(&b.share.unwrap_or(0.0)));
        let profiles = match main_culprit.filter(|_| request.profile) {
            Some(culprit) => journal
                .tester
                .profiles(findings.subject, [&culprit.parent, &culprit.commit])?,
            None => None,
        };
        let difference = profiles
            .as_ref()
            .map(|pair| top_difference(pair.each_ref(), rules.threshold, TOP_FUNCTIONS));
        journal.finish()?;

        let (benchmark, phase, event) = journal.tester.subject(findings.subject);
        let [good, bad] = ends.map(short_rev);
        let title = format!("{benchmark}, {phase}, from {good} to {bad}");
        let mut text = text::of(&findings, &title, &event, rules.threshold, &graph)?;
        if let Some(aside) = &self.aside {
            text += &text::left_aside(aside, &self.good, findings.change.verdict);
        }
        if let Some(difference) = &difference {
            text += &format!("\n{}", difference_text(difference));
        }
        let mut json = json!(findings);
        json["good"] = json!(self.good);
        json["good_on_branch"] = json!(self.aside);
        json["bad"] = json!(self.bad);
        json["benchmark"] = json!(benchmark);
        json["phase"] = json!(phase);
        json["event"] = json!(event);
        json["difference"] = json!(difference);
        json["log"] = json!(self.log.to_string_lossy());
        Ok(Bisection { text, json })
    }
}

/// All that must be the same for a log's answers to hold. Logs store it, so it must stay as it is.
fn question(header: RunHeader, good: &str, bad: &str) -> Value {
    let benchmarks = header.benchmarks.iter();
    let digests: Vec<_> = benchmarks
        .map(|benchmark| (&benchmark.name, header.benchmark_digest(benchmark)))
        .collect();
    let mut question = json!({
        "good": good,
        "bad": bad,
        "engines": header.engines,
        "benchmarks": digests,
        "phases": header.settings.phases().collect::<Vec<_>>(),
        "event": header.settings.deciding(),
        "host": [&header.host.name, &header.host.processor],
    });
    // Each phase is measured alone, so which is the last makes no difference.
    let each_round = RunHeader {
        settings: header.settings.only(Phase::Execution),
        ..header
    };
    let conditions = each_round.conditions().beyond_benchmark_digest();
    if conditions != Conditions::USUAL {
        question["conditions"] = conditions.to_string().into();
    }
    question
}
