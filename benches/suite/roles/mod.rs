//! The other processes of a trial, each of them this program started again with a subcommand.

mod delay;
mod lua;
mod receiver;
mod shop;
mod textbook;

use std::net::SocketAddr;
use std::process::Command;

use axum::Router;
use axum::routing::post;
use axum::serve::ListenerExt;
use clap::Subcommand;

use crate::support::{Client, Port, Process};
use shop::Stores;

#[derive(Subcommand)]
pub enum Role {
    #[command(hide = true)]
    Textbook {
        listen: SocketAddr,
        #[command(flatten)]
        stores: Stores,
    },
    #[command(hide = true)]
    Lua {
        listen: SocketAddr,
        #[command(flatten)]
        stores: Stores,
    },
    /// A handler that does nothing: the most that this HTTP stack can answer.
    #[command(hide = true)]
    Idle { listen: SocketAddr },
    #[command(hide = true)]
    Receiver { listen: SocketAddr },
    #[command(hide = true)]
    Delay { listen: SocketAddr, to: SocketAddr },
}

const READY: &str = "listening";

impl Role {
    #[tokio::main]
    pub async fn play(&self) -> anyhow::Result<()> {
        let (listen, router) = match self {
            Self::Textbook { listen, stores } => (listen, textbook::router(stores).await?),
            Self::Lua { listen, stores } => (listen, lua::router(stores).await?),
            Self::Idle { listen } => (listen, Router::new().route("/v1/claims", post(async || ()))),
            Self::Receiver { listen } => (listen, receiver::router()),
            Self::Delay { listen, to } => return Ok(delay::serve(*listen, *to)?),
        };
        let listener = tokio::net::TcpListener::bind(listen).await?;
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
        println!("{READY}");
        Ok(axum::serve(listener, router).await?)
    }
}

/// A process that plays a role until it is dropped.
pub struct Player {
    pub process: Process,
    port: Port,
}

impl Player {
    pub fn start(role: &str, arguments: &[String]) -> Self {
        let port = Port::reserve();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([role, &port.address().to_string()]);
        let process = Process::spawn(command.args(arguments));
        process.wait_for_output(READY);
        Self { process, port }
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    /// How many messages a receiver has had.
    pub async fn received(&self) -> usize {
        let answer = Client::new(self.url()).get("/").await.expect(200);
        answer.text.parse().unwrap()
    }
}
