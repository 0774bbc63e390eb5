//! The state behind the host's pointer: one engine, and what it has made so far.

use crate::guest::GuestPaths;
use crate::{Binary, Engine, Error, Result, Timer};

/// The host's configuration, decoded.
pub(crate) struct Settings {
    pub(crate) paths: GuestPaths,
    pub(crate) compilation: Timer,
    pub(crate) instantiation: Timer,
    pub(crate) execution: Timer,
    pub(crate) flags: String,
}

// Fields drop in this order, each before what it was made from.
pub(crate) struct Session<E: Engine> {
    instance: Option<E::Instance>,
    module: Option<E::Module>,
    engine: E,
    settings: Settings,
}

impl<E: Engine> Session<E> {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        let flags: Vec<&str> = settings.flags.split_ascii_whitespace().collect();
        Ok(Self {
            instance: None,
            module: None,
            engine: E::new(&flags, settings.execution)?,
            settings,
        })
    }

    pub(crate) fn compile(&mut self, bytes: &[u8]) -> Result<()> {
        // Dropping first keeps two modules from adding up in peak memory, and
        // leaves nothing stale to run if this compilation fails.
        self.instance = None;
        self.module = None;
        let binary = Binary::recognise(bytes)?;
        self.module = Some(self.engine.compile(binary, self.settings.compilation)?);
        Ok(())
    }

    pub(crate) fn instantiate(&mut self) -> Result<()> {
        self.instance = None;
        let module = self.module()?;
        let guest = self.settings.paths.open()?;
        let timer = self.settings.instantiation;
        self.instance = Some(self.engine.instantiate(module, guest, timer)?);
        Ok(())
    }

    pub(crate) fn execute(&mut self) -> Result<()> {
        let instance = self.instance.take().ok_or_else(|| {
            Error::new("there is no fresh instance; call `wasm_bench_instantiate` first")
        })?;
        match self.engine.execute(instance)? {
            0 => Ok(()),
            status => Err(Error::new(format!(
                "the guest exited with status {status}; its standard error may say why"
            ))),
        }
    }

    pub(crate) fn code_size(&self) -> Result<Option<usize>> {
        Ok(self.engine.code_size(self.module()?))
    }

    fn module(&self) -> Result<&E::Module> {
        self.module
            .as_ref()
            .ok_or_else(|| Error::new("nothing is compiled; call `wasm_bench_compile` first"))
    }
}
