//! `account` and `token`: who may write to the server.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use etalon_model::SCHEMA;
use etalon_server::accounts::{self, Password};
use etalon_workspace::IoContext;
use serde_json::json;

use crate::output::{Destination, Printing, table};
use crate::{Context, Failure, tracking};

#[derive(clap::Subcommand)]
pub(crate) enum Account {
    /// Add one, with a password from the terminal or from standard input
    Add {
        name: String,

        /// For a machine, which only needs tokens
        #[arg(long)]
        no_password: bool,
    },
    /// Set its password, and end its sessions
    Password { name: String },
    /// Remove one, with its tokens
    Remove { name: String },
    /// List them
    List(Printing),
}

#[derive(clap::Subcommand)]
pub(crate) enum Token {
    /// Print a new token of this account; only its hash is kept
    Create {
        account: String,

        /// What it is for
        #[arg(long, value_name = "TEXT", default_value = "unnamed")]
        label: String,
    },
    /// Revoke one, by its number in the list
    Revoke { id: i64 },
    /// List them
    List(Printing),
}

fn password() -> Result<Password, Failure> {
    let (input, mut line) = (Path::new("the password"), String::new());
    if io::stdin().is_terminal() {
        line = rpassword::prompt_password("Password: ").reading(input)?;
        if line != rpassword::prompt_password("Again: ").reading(input)? {
            return Err(Failure::input("the two passwords differ; try again"));
        }
    } else {
        io::BufRead::read_line(&mut io::Read::take(io::stdin().lock(), 1 << 16), &mut line)
            .reading(input)?;
    }
    Ok(Password::new(line.trim_end_matches(['\r', '\n']))?)
}

impl Account {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        let mut database = tracking::open(context)?;
        match self {
            Self::Add { name, no_password } => {
                let password = (!no_password).then(password).transpose()?;
                database.write(|db| accounts::add(db, &name, password.as_ref()))?;
            }
            Self::Password { name } => {
                let password = password()?;
                database.write(|db| accounts::set_password(db, &name, &password))?;
            }
            Self::Remove { name } => database.write(|db| accounts::remove(db, &name))?,
            Self::List(printing) => {
                tracking::check_printing(context, &printing)?;
                let all = database.read(accounts::list)?;
                let lines = (all.iter()).map(|own| {
                    [
                        own.name.clone(),
                        if own.has_password { "set" } else { "none" }.into(),
                    ]
                });
                printing.print(
                    &table(["ACCOUNT", "PASSWORD"], lines, &[]),
                    &json!({"schema": SCHEMA, "accounts": all}),
                )?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Token {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        let mut database = tracking::open(context)?;
        match self {
            Self::Create { account, label } => {
                let token = database.write(|db| accounts::create_token(db, &account, &label))?;
                Destination::default().write(&(token + "\n"))?;
            }
            Self::Revoke { id } => database.write(|db| accounts::revoke_token(db, id, None))?,
            Self::List(printing) => {
                tracking::check_printing(context, &printing)?;
                let all = database.read(|db| accounts::tokens(db, None))?;
                let lines = (all.iter()).map(|own| {
                    [
                        own.id.to_string(),
                        own.account.clone(),
                        own.created.to_string(),
                        own.label.clone(),
                    ]
                });
                let text = table(["TOKEN", "ACCOUNT", "CREATED", "LABEL"], lines, &[0]);
                printing.print(&text, &json!({"schema": SCHEMA, "tokens": all}))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
