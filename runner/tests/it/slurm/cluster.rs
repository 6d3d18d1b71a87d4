//! A real Slurm of two nodes with a GPU each, for the length of one test. It has a key of its own,
//! so nobody else can give it a job.

use crate::support::{Output, eventually, needed};
use std::fs;
use std::net::{IpAddr, TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

pub struct Cluster {
    daemons: Vec<Child>,
    folder: tempfile::TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        Self::with("")
    }

    /// `settings` are further lines of `slurm.conf`.
    pub fn with(settings: &str) -> Self {
        let (controller, node) = (needed("slurmctld", "slurmctld"), needed("slurmd", "slurmd"));
        needed("sbatch", "slurm-client");
        let folder = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().unwrap();
        let mut cluster = Self { daemons: Vec::new(), folder };
        cluster.start_munge();
        cluster.configure(settings);
        for (program, arguments) in [(&controller, &[][..]), (&node, &["-N", "n1"]), (&node, &["-N", "n2"])] {
            cluster.spawn(Command::new(program).arg("-D").args(arguments));
        }
        eventually("both nodes are idle", || {
            if cluster.daemons.iter_mut().any(|daemon| daemon.try_wait().unwrap().is_some()) {
                panic!("a Slurm daemon did not start:\n{}", cluster.logs());
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
            cluster.call("sinfo", &["--noheader", "--Node", "--partition=gpu", "--format=%T"]).stdout == "idle\nidle\n"
        });
        cluster
    }

    fn start_munge(&mut self) {
        let file = |name: &str| format!("{}/munge.{name}", self.folder.path().display());
        let keyed = Command::new(needed("mungekey", "munge")).args(["--create", "--keyfile", &file("key")]).status();
        assert!(keyed.unwrap().success());
        let mut munged = Command::new(needed("munged", "munge"));
        // Unforced, it refuses a socket that other users cannot reach.
        munged.args(["--foreground", "--force", "--key-file", &file("key"), "--socket", &file("socket")]);
        munged.args(["--pid-file", &file("pid"), "--seed-file", &file("seed")]);
        let socket = PathBuf::from(file("socket"));
        self.spawn(&mut munged);
        eventually("munged listens", || socket.exists());
    }

    fn spawn(&mut self, daemon: &mut Command) {
        daemon.env("SLURM_CONF", self.conf()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: a plain system call. It ends the daemon even if the test is killed.
        unsafe { daemon.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL)?)) };
        self.daemons.push(daemon.spawn().unwrap());
    }

    pub fn conf(&self) -> PathBuf {
        self.folder.path().join("slurm.conf")
    }

    pub fn call(&self, program: &str, arguments: &[&str]) -> Output {
        let mut command = Command::new(program);
        command.args(arguments).env("SLURM_CONF", self.conf());
        Output::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// The jobs that wait or run.
    pub fn queue(&self) -> String {
        self.call("squeue", &["--noheader"]).exits(0).stdout
    }

    fn logs(&self) -> String {
        let read = |name| fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
        ["controller.log", "n1.log", "n2.log"].map(read).concat()
    }

    fn configure(&self, settings: &str) {
        let address = own_address();
        let listeners = [(); 3].map(|()| TcpListener::bind((address, 0)).unwrap());
        let [controller, first, second] = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
        let user = nix::unistd::User::from_uid(nix::unistd::getuid()).unwrap().unwrap().name;
        let folder = self.folder.path().display();
        let conf = format!(
            "ClusterName=wavetest
            SlurmctldHost=localhost({address})
            SlurmctldPort={controller}
            SlurmUser={user}
            SlurmdUser={user}
            AuthType=auth/munge
            AuthInfo=socket={folder}/munge.socket
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            ReturnToService=2
            GresTypes=gpu
            StateSaveLocation={folder}/state
            SlurmctldPidFile={folder}/controller.pid
            SlurmctldLogFile={folder}/controller.log
            SlurmdSpoolDir={folder}/%n
            SlurmdPidFile={folder}/%n.pid
            SlurmdLogFile={folder}/%n.log
            NodeName=n1 NodeHostname=localhost NodeAddr={address} Port={first} CPUs=2 Gres=gpu:1
            NodeName=n2 NodeHostname=localhost NodeAddr={address} Port={second} CPUs=2 Gres=gpu:1
            PartitionName=gpu Nodes=n1,n2 Default=YES
            PartitionName=second Nodes=n2
            {settings}
            "
        );
        fs::write(self.conf(), conf).unwrap();
        // Slurm wants a device file for each GPU; any will do.
        let gres = "NodeName=n1 Name=gpu File=/dev/null\nNodeName=n2 Name=gpu File=/dev/zero\n";
        fs::write(self.folder.path().join("gres.conf"), gres).unwrap();
    }
}

/// Where `NoInAddrAny` makes the daemons listen. On a Debian machine it is a loopback address.
fn own_address() -> IpAddr {
    let name = nix::unistd::gethostname().unwrap().into_string().unwrap();
    let mut addresses = (name.as_str(), 0).to_socket_addrs().expect("Slurm needs the host's name in /etc/hosts");
    addresses.find(|address| address.is_ipv4()).unwrap().ip()
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // A failed test may leave jobs, which would outlive their daemons.
        if std::thread::panicking() {
            eprintln!("Slurm's logs:\n{}", self.logs());
            self.call("scancel", &["--me"]);
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        for daemon in &mut self.daemons {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}
