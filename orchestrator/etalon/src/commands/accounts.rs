//! `account` and `token`: who may write to the server.

use std::io::{self, IsTerminal};
use std::path::Path;

use etalon_history::Database;
use etalon_server::accounts::{self, Password};
use etalon_support::{Failure, IoContext, Result, table};
use etalon_workspace::Context;
use serde_json::json;

use crate::output::{OutputArgs, print};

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
    List(OutputArgs),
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
    List(OutputArgs),
}

fn password() -> Result<Password> {
    let input = Path::new("the password");
    let mut line = String::new();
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
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let mut database = Database::open(&context.workspace.settings.database())?;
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
            Self::List(output) => {
                output.check(&[context.workspace.settings.database()])?;
                let all = database.read(accounts::list)?;
                let lines = all.iter().map(|account| {
                    let password = if account.has_password { "set" } else { "none" };
                    [account.name.clone(), password.into()]
                });
                let text = table(["ACCOUNT", "PASSWORD"], lines, &[]);
                output.print(&text, &json!({"accounts": all}))?;
            }
        }
        Ok(())
    }
}

impl Token {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let mut database = Database::open(&context.workspace.settings.database())?;
        match self {
            Self::Create { account, label } => {
                let token = database.write(|db| accounts::create_token(db, &account, &label))?;
                print(&(token + "\n"))?;
            }
            Self::Revoke { id } => database.write(|db| accounts::revoke_token(db, id, None))?,
            Self::List(output) => {
                output.check(&[context.workspace.settings.database()])?;
                let all = database.read(|db| accounts::tokens(db, None))?;
                let lines = all.iter().map(|token| {
                    [
                        token.id.to_string(),
                        token.account.clone(),
                        token.created.to_string(),
                        token.label.clone(),
                    ]
                });
                let text = table(["TOKEN", "ACCOUNT", "CREATED", "LABEL"], lines, &[0]);
                output.print(&text, &json!({"tokens": all}))?;
            }
        }
        Ok(())
    }
}
