//! Writes to a registry, which has neither locks nor a conditional write.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use etalon_support::{Attempt, Failure, Interrupt, IoContext, Result, retry};
use futures_util::stream;

use super::{Registry, manifest, tag};
use crate::backend::Backend;
use crate::backend::Writer;
use crate::download::file_chunks;
use crate::network::Progress;
use crate::{Blob, Entry, Key, PushError, Pushed, address, document};

const MOST_WRITES: usize = 8;
const SHORTEST_SETTLING: Duration = Duration::from_millis(100);
const LONGEST_SETTLING: Duration = Duration::from_secs(3);

type Chunks = Box<dyn Iterator<Item = io::Result<Bytes>> + Send>;

impl Writer for Registry {
    fn push(
        &self,
        key: &Key,
        entry: &Entry,
        files: &[PathBuf],
        replace: bool,
    ) -> Result<Pushed, PushError> {
        let _lock = PushLock::take(address::host(&self.url), &self.network.interrupt)?;
        entry.merge_into(self.stored(key), replace)?;
        for (blob, file) in entry.blobs.iter().zip(files) {
            self.put_file(blob, file)?;
        }
        self.put_bytes(manifest::EMPTY_CONFIG)?;
        self.put_entry(key, entry, replace)
    }
}

impl Registry {
    fn stored(&self, key: &Key) -> Result<Option<Entry>> {
        retry(&self.network.interrupt, || self.entry(key))
    }

    /// Merges and writes, then looks again, in case a competing push who read before our write undid it.
    fn put_entry(&self, key: &Key, entry: &Entry, replace: bool) -> Result<Pushed, PushError> {
        let mut start = Instant::now();
        let mut merged = entry.merge_into(self.stored(key), replace)?;
        let pushed = merged.pushed;
        for _ in 0..MOST_WRITES {
            if !merged.changed {
                return Ok(pushed);
            }
            let document = self.put_bytes(&document::encode_entry(&merged.entry)?)?;
            let put = || self.put_manifest(key, &document, &entry.blobs);
            retry(&self.network.interrupt, put)?;
            // The competing push needs about as long as we did to get from its read to its write.
            let settling = (2 * start.elapsed()).clamp(SHORTEST_SETTLING, LONGEST_SETTLING);
            self.network.interrupt.sleep(settling)?;
            start = Instant::now();
            let found = self.stored(key)?;
            if found.as_ref().is_some_and(|f| merged.entry.is_within(f)) {
                return Ok(pushed);
            }
            merged = merged.entry.merge_into(Ok(found), false)?;
        }
        Err(Failure::environment(
            "other pushes keep overwriting this entry; push again when they have finished",
        )
        .into())
    }

    fn put_manifest(&self, key: &Key, document: &Blob, blobs: &[Blob]) -> Attempt<()> {
        let connection = self.connection()?;
        let reference = self.reference(&tag::of(key));
        let manifest = manifest::encode(key, document, blobs).into();
        let request = connection.client.push_manifest(&reference, &manifest);
        connection.required(self.network.wait(request)?).map(drop)
    }

    fn put_file(&self, blob: &Blob, path: &Path) -> Result<()> {
        self.put_blob(blob, || {
            Ok(Box::new(file_chunks(File::open(path).reading(path)?)))
        })
    }

    fn put_bytes(&self, bytes: &[u8]) -> Result<Blob> {
        let blob = manifest::blob_of(bytes);
        self.put_blob(&blob, || {
            let chunks: Vec<_> = bytes.chunks(1 << 16).map(Bytes::copy_from_slice).collect();
            Ok(Box::new(chunks.into_iter().map(Ok)))
        })?;
        Ok(blob)
    }

    fn put_blob(&self, blob: &Blob, open: impl Fn() -> Result<Chunks>) -> Result<()> {
        let interrupt = &self.network.interrupt;
        // A registry does not check what it keeps, so only reading a blob shows that it is sound.
        let is_sound = || {
            retry(interrupt, || {
                let stored = self.blob(blob.sha256)?;
                stored.map(|stored| stored.holds(blob)).transpose()
            })
        };
        let before = is_sound()?;
        if before == Some(true) {
            return Ok(());
        }
        retry(interrupt, || self.upload(blob, open()?))?;
        if before.is_some() && is_sound()? != Some(true) {
            return Err(Failure::check(format!(
                "the registry keeps its damaged copy of blob {} in place of a good one; have its \
                 owner remove that from the registry's storage, then push again",
                blob.sha256
            )));
        }
        Ok(())
    }

    fn upload(&self, blob: &Blob, chunks: Chunks) -> Attempt<()> {
        let connection = self.connection()?;
        let progress = Progress::default();
        let sent = progress.clone();
        let body = stream::iter(chunks.map(move |chunk| {
            sent.note();
            Ok(chunk?)
        }));
        let repository = self.repository();
        let digest = manifest::oci_digest(blob.sha256);
        let client = &connection.client;
        let request = client.push_blob_stream(&repository, body, &digest, Some(blob.bytes));
        let answer = self.network.wait_with(&progress, request)?;
        connection.required(answer).map(drop)
    }
}

/// The right to push to one registry, so that at least this process's threads do not race.
struct PushLock(String);

impl PushLock {
    fn take(host: &str, interrupt: &Interrupt) -> Result<Self> {
        while !Self::taken().insert(host.into()) {
            interrupt.sleep(Interrupt::POLL)?;
        }
        Ok(Self(host.into()))
    }

    fn taken() -> MutexGuard<'static, BTreeSet<String>> {
        static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for PushLock {
    fn drop(&mut self) {
        Self::taken().remove(&self.0);
    }
}
