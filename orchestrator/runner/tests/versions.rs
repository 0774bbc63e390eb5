//! A batch as each released version left it.

use std::path::Path;

use etalon_runner::slurm::Batch;
use etalon_workspace::SlurmSettings;

#[test]
fn a_version_1_batch_gives_its_results() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1/batch");
    let settings = SlurmSettings::default();
    let Ok(Some(batch)) = Batch::find(&folder, &settings) else {
        panic!("it does not open");
    };
    assert_eq!(batch.name(), "etalon-d7c6ea8e03ea95a2");
    let [Err(cut), Ok(done), Err(unbegun)] = &batch.results()[..] else {
        panic!("other shards are done");
    };
    assert_eq!(*done, folder.join("1.done"));
    assert!(cut.log.contains("attempt on n1") && unbegun.log.contains("before it began"));
}
