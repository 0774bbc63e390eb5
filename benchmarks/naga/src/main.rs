//! Parses and validates a shader, and writes it in each language that Naga knows.

use std::error::Error;

use etalon_driver::{checksum, measure, read_workload};
use naga::back::{glsl, hlsl, msl, spv, wgsl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let source = read_workload();

    let outputs = measure(|| translate(&source))?;

    for (language, bytes) in outputs {
        let (length, sum) = (bytes.len(), checksum(bytes));
        println!("{language}: {length} bytes, checksum {sum:016x}");
    }
    Ok(())
}

fn translate(source: &str) -> Result<[(&'static str, Vec<u8>); 5]> {
    let module = naga::front::wgsl::parse_str(source)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module)?;
    let words = spv::write_vec(&module, &info, &spv::Options::default(), None)?;
    let (metal, _) = msl::write_string(&module, &info, &<_>::default(), &<_>::default())?;
    let mut direct = String::new();
    hlsl::Writer::new(&mut direct, &<_>::default(), &<_>::default()).write(&module, &info, None)?;
    let again = wgsl::write_string(&module, &info, wgsl::WriterFlags::empty())?;
    Ok([
        ("SPIR-V opcodes", opcodes(&words)),
        ("MSL", metal.into()),
        ("HLSL", direct.into()),
        ("GLSL", to_glsl(&module, &info)?.into()),
        ("WGSL", again.into()),
    ])
}

/// Each instruction's opcode and length, sorted. The rest of Naga's SPIR-V differs between 32-bit
/// and 64-bit targets.
fn opcodes(words: &[u32]) -> Vec<u8> {
    const HEADER_WORDS: usize = 5;
    let (mut firsts, mut place) = (Vec::new(), HEADER_WORDS);
    while let Some(&first) = words.get(place) {
        firsts.push(first);
        place += (first >> 16) as usize;
    }
    firsts.sort_unstable();
    firsts.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn to_glsl(module: &Module, info: &ModuleInfo) -> Result<String> {
    let (mut text, options) = (String::new(), glsl::Options::default());
    let pipeline = glsl::PipelineOptions {
        shader_stage: ShaderStage::Fragment,
        entry_point: "main".into(),
        multiview: None,
    };
    glsl::Writer::new(&mut text, module, info, &options, &pipeline, <_>::default())?.write()?;
    Ok(text)
}
