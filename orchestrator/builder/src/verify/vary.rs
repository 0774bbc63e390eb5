//! Builds under other conditions, and narrows a disagreement down to the condition behind it.

use etalon_support::{Failure, Fault, Result};
use strum::VariantArray;

use crate::artifact::Output;
use crate::conditions::{Conditions, Variation};
use crate::{Session, drift};

/// Builds the target under some conditions; the text names the attempt.
type Build<'a> = &'a dyn Fn(&Conditions, &str) -> Result<Output>;

/// The causes, and a build that differs from the first.
type Disagreement = (Vec<String>, Output);

pub(super) fn warn_of_gaps(session: &Session) -> Result<()> {
    let machine = session.daemon()?.machine()?;
    if machine.cpus < 2 {
        session.warn("Docker has one CPU, so the CPU count cannot be varied");
    } else if !machine.has_cpuset {
        session.warn(
            "Docker cannot confine a container to one CPU, so the CPU count is not varied; \
             for a rootless daemon, delegate the `cpuset` controller to its user",
        );
    }
    Ok(())
}

/// One more build, with everything varied, is all that a sound recipe costs.
pub(super) fn examine(first: &Output, build: Build) -> Result<Option<Disagreement>> {
    let search = Search { first, build };
    let Some(together) = search.differing(Variation::VARIANTS, "varying everything")? else {
        return Ok(None);
    };
    if let Some(unstable) = search.instability()? {
        return Ok(Some(unstable));
    }
    let mut culprits: Vec<(Variation, Output)> = Vec::new();
    for &variation in Variation::VARIANTS {
        // A build that embeds all its variables would otherwise be blamed on each that sets one.
        let embeds_all = matches!(culprits.first(), Some((Variation::Environment, _)));
        if embeds_all && variation.sets_variables() {
            continue;
        }
        let Some(outcome) = search.differing(&[variation], &format!("varying the {variation}"))?
        else {
            continue;
        };
        // A build that changes only now and then must not be blamed on whatever was being varied.
        if let Some(unstable) = search.instability()? {
            return Ok(Some(unstable));
        }
        let output =
            outcome.map_err(|failure| failure.about(format!("with another {variation}")))?;
        if search
            .differing(&[variation], &format!("varying the {variation} again"))?
            .is_none()
        {
            return Ok(Some((vec![RANDOM.into()], output)));
        }
        culprits.push((variation, output));
    }
    let causes = culprits
        .iter()
        .map(|(variation, _)| depends_on(*variation))
        .collect();
    Ok(Some(match culprits.into_iter().next() {
        Some((_, output)) => (causes, output),
        None => (
            vec![
                "the output changes when everything is varied, but with no one variation alone"
                    .into(),
            ],
            together.map_err(|failure| failure.about("with everything varied"))?,
        ),
    }))
}

const RANDOM: &str = "the output is random: builds disagree when nothing is varied";

fn depends_on(variation: Variation) -> String {
    format!("the output depends on the {variation}")
}

struct Search<'a> {
    first: &'a Output,
    build: Build<'a>,
}

impl Search<'_> {
    /// A build with these variations, unless it agrees with the first. Failing is disagreeing.
    fn differing(
        &self,
        variations: &[Variation],
        attempt: &str,
    ) -> Result<Option<Result<Output, Failure>>> {
        match (self.build)(&Conditions::fixed().varying(variations), attempt) {
            Ok(output) if drift::same_files(&output.files, &self.first.files) => Ok(None),
            Err(failure) if failure.fault != Fault::Check => Err(failure),
            outcome => Ok(Some(outcome)),
        }
    }

    /// Time passes even when nothing is varied, so only a stopped clock tells it from chance.
    fn instability(&self) -> Result<Option<Disagreement>> {
        let Some(second) = self.differing(&[], "varying nothing")?.transpose()? else {
            return Ok(None);
        };
        let frozen = |attempt| (self.build)(&Conditions::frozen(), attempt);
        let a = frozen("stopping the clock")?;
        let b = frozen("stopping the clock again")?;
        let cause = if drift::same_files(&a.files, &b.files) {
            depends_on(Variation::Clock)
        } else {
            RANDOM.into()
        };
        Ok(Some((vec![cause], second)))
    }
}
