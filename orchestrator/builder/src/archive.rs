//! Reads archives that others made, and refuses whatever would land outside its folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};

use etalon_support::{Failure, Fault, IoContext, Result};
use tar::EntryType;

use crate::tree::{Tree, refusal};

const MAX_UNPACKED_BYTES: u64 = 8 << 30;

pub(crate) enum Member<'a> {
    Folder {
        mode: u32,
    },
    File {
        executable: bool,
        size: u64,
        data: &'a mut dyn Read,
    },
    Link(PathBuf),
    HardLink(PathBuf),
}

/// Decompresses by what the first bytes say.
pub(crate) fn decompressed<'a>(reader: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut reader = BufReader::with_capacity(1 << 16, reader);
    Ok(match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader))
        }
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
        _ => Box::new(reader),
    })
}

pub(crate) fn is_tar(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    decompressed(File::open(path)?)?
        .take(262)
        .read_to_end(&mut start)?;
    Ok(start.ends_with(b"ustar"))
}

/// Visits each member, with the first `strip` folders taken off its path.
pub(crate) fn for_each(
    reader: impl Read,
    strip: usize,
    mut visit: impl FnMut(&Path, Member) -> io::Result<()>,
) -> io::Result<()> {
    let mut archive = tar::Archive::new(decompressed(reader)?);
    let mut total = 0_u64;
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = inside(&entry.path()?, strip)?;
        let size = entry.size();
        let mode = entry.header().mode()?;
        total = total.saturating_add(size).saturating_add(512);
        if total > MAX_UNPACKED_BYTES {
            return Err(refusal(&path, "takes the archive over the limit of 8 GiB"));
        }
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let member = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            _ if path.as_os_str().is_empty() => continue,
            EntryType::Directory => Member::Folder { mode },
            EntryType::Regular | EntryType::GNUSparse => Member::File {
                executable: mode & 0o100 != 0,
                size,
                data: &mut entry,
            },
            EntryType::Symlink => Member::Link(target),
            EntryType::Link => Member::HardLink(inside(&target, strip)?),
            _ => return Err(refusal(&path, "is neither a file, a folder nor a link")),
        };
        visit(&path, member)?;
    }
    Ok(())
}

/// Visits each file of a wheel or another zip archive.
pub(crate) fn for_each_zipped(
    file: File,
    mut visit: impl FnMut(&Path, Member) -> io::Result<()>,
) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    if archive
        .decompressed_size()
        .is_some_and(|size| size > MAX_UNPACKED_BYTES.into())
    {
        return Err(io::Error::other("it unpacks to over the limit of 8 GiB"));
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        if entry.is_dir() {
            continue;
        }
        let path = inside(Path::new(&*entry.name()?), 0)?;
        let member = Member::File {
            executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
            size: entry.size(),
            data: &mut entry,
        };
        visit(&path, member)?;
    }
    Ok(())
}

fn inside(path: &Path, strip: usize) -> io::Result<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    let is_name = |part| matches!(part, Component::Normal(_));
    if !parts.clone().all(is_name) {
        return Err(refusal(path, "leaves its folder"));
    }
    Ok(parts.skip(strip).collect())
}

/// What a link at `path` points to, from the root of its folder.
///
/// `..` may only lead the target. After a name it could climb out of another link's destination.
pub(crate) fn link_destination(path: &Path, target: &Path) -> io::Result<PathBuf> {
    let mut destination = path.parent().unwrap_or(path).to_owned();
    let mut descending = false;
    for part in target.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if !descending && destination.pop() => {}
            Component::Normal(name) => {
                descending = true;
                destination.push(name);
            }
            _ => {
                let why = format!("is a link to {target:?}, which leaves its folder");
                return Err(refusal(path, &why));
            }
        }
    }
    Ok(destination)
}

/// How many folders to strip: one if everything lies in the same folder, as in most releases.
pub(crate) fn wrapping_folders(archive: &Path) -> io::Result<usize> {
    let mut top = None;
    let mut shared = true;
    for_each(File::open(archive)?, 0, |path, member| {
        let mut parts = path.iter();
        let first = parts.next().map(ToOwned::to_owned);
        shared &= *top.get_or_insert_with(|| first.clone()) == first;
        shared &= parts.next().is_some() || matches!(member, Member::Folder { .. });
        Ok(())
    })?;
    Ok(usize::from(shared))
}

/// Copies an archive's members into `tree`, below `into`.
pub(crate) fn repack(
    archive: &Path,
    strip: usize,
    into: &Path,
    tree: &mut Tree<impl Write>,
) -> io::Result<()> {
    for_each(File::open(archive)?, strip, |relative, member| {
        let path = into.join(relative);
        match member {
            Member::Folder { .. } => tree.folder(&path, 0o755),
            Member::File {
                executable,
                size,
                data,
            } => tree.file(&path, executable, size, data),
            Member::Link(target) => {
                link_destination(relative, &target)?;
                tree.link(&path, &target)
            }
            Member::HardLink(original) => tree.hard_link(&path, &into.join(original)),
        }
    })
}

/// Unpacks a container's `/output` into plain files, a link becoming a copy, and lists them.
pub(crate) fn extract_output(archive: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut links = Vec::new();
    fs::create_dir_all(folder)?;
    for_each(File::open(archive)?, 1, |path, member| {
        match member {
            Member::Folder { .. } => fs::create_dir_all(folder.join(path))?,
            Member::File { data, .. } => {
                io::copy(data, &mut File::create_new(folder.join(path))?)?;
                files.push(path.to_owned());
            }
            Member::Link(target) => links.push((path.to_owned(), link_destination(path, &target)?)),
            Member::HardLink(original) => links.push((path.to_owned(), original)),
        }
        Ok(())
    })?;
    for (path, destination) in links {
        if !files.contains(&destination) {
            return Err(refusal(&path, "is a link, but not to a file of the output"));
        }
        fs::copy(folder.join(destination), folder.join(&path))?;
        files.push(path);
    }
    files.sort();
    Ok(files)
}

/// Tells bad contents, which are `fault`'s, from trouble with the disk at `written`.
pub(crate) fn blame<T>(result: io::Result<T>, fault: Fault, written: &Path) -> Result<T> {
    match result {
        // The `tar` crate wraps the errors of the system, and keeps only their kind.
        Err(error) if error.raw_os_error().is_none() && !etalon_support::is_disk_full(&error) => {
            Err(Failure::new(fault, error))
        }
        other => other.writing(written),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes names raw, since the `tar` crate itself refuses to write the hostile ones.
    fn repack_members(members: &[(EntryType, &str, &str)]) -> io::Result<()> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tar = tar::Builder::new(&file);
        for (kind, path, target) in members {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o644);
            header.set_size(0);
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        tar.finish().unwrap();
        repack(
            file.path(),
            0,
            Path::new("src/lib"),
            &mut Tree::new(io::sink()),
        )
    }

    #[test]
    fn nothing_may_leave_the_folder() {
        use EntryType::{Fifo, Link, Regular, Symlink};
        let hostile: [&[_]; 10] = [
            &[(Regular, "../x", "")],
            &[(Regular, "a/../../x", "")],
            &[(Regular, "/etc/x", "")],
            &[(Symlink, "a", "/etc")],
            &[(Symlink, "a/b", "../../x")],
            &[(Symlink, "a", "."), (Symlink, "b", "a/..")],
            &[(Symlink, "a", "."), (Symlink, "a/b", "..")],
            &[(Symlink, "a/b", ".."), (Link, "c", "a/b")],
            &[(Link, "a", "../x")],
            &[(Fifo, "a", "")],
        ];
        for members in hostile {
            let error = repack_members(members).expect_err(&format!("{members:?}"));
            assert_eq!(error.kind(), io::ErrorKind::InvalidData);
        }
        repack_members(&[
            (Regular, "./a/x", ""),
            (Symlink, "b/y", "../a/x"),
            (Link, "z", "a/x"),
        ])
        .unwrap();
    }
}
