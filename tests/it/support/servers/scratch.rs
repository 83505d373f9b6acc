//! Temporary directories, and the janitor that cleans up when destructors do not run.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

/// Statics are never dropped and a killed process drops nothing, but the kernel always closes
/// our end of the janitor's standard input. It then ends the processes still listed in
/// `running/`, each with the signal that its file names, and removes the directory.
const JANITOR: &str = r#"
    read -r _
    for entry in "$1"/running/*; do
        [ -f "$entry" ] || continue
        kill -s "$(cat "$entry")" -- "-${entry##*/}"
        kill -s CONT -- "-${entry##*/}"
    done
    for _ in 1 2 3 4 5; do rm -rf "$1" && break; sleep 1; done
"#;

static ROOT: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
    let root = directory_in(&std::env::temp_dir(), "couponce-test-").keep();
    fs::create_dir(root.join("running")).unwrap();
    let janitor = Command::new("sh")
        .args(["-c", JANITOR, "janitor"])
        .arg(&root)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // Out of reach of the Ctrl-C that ends the tests.
        .process_group(0)
        .spawn()
        .expect("start sh");
    (root, janitor)
});

/// The file whose presence tells the janitor to end the process group `pid`.
pub(super) fn janitor_entry(pid: u32) -> PathBuf {
    ROOT.0.join("running").join(pid.to_string())
}

/// A directory that is removed when dropped, or at the latest when this process ends.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(directory_in(&ROOT.0, "d"))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file here and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::write(&path, content).unwrap();
        path
    }
}

fn directory_in(parent: &Path, prefix: &str) -> TempDir {
    let directory = TempDir::with_prefix_in(prefix, parent).expect("make a temporary directory");
    // Under root, PostgreSQL runs as another user, who has to get in.
    fs::set_permissions(&directory, Permissions::from_mode(0o755)).unwrap();
    directory
}
