//! Finds a registry's credentials, in its address or where `docker login` left them.

use docker_credential::{CredentialRetrievalError as Error, DockerCredential, get_credential};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Clone)]
pub(super) struct Login {
    pub(super) auth: RegistryAuth,
    /// What to say if the registry turns us away.
    pub(super) advice: String,
}

impl Login {
    /// May run a credential helper. Never fails, since a public registry needs no credentials.
    pub(super) fn find(url: &Url, repository: &Reference) -> Self {
        if !url.username().is_empty() {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let password = decode(url.password().unwrap_or_default());
            return Self {
                auth: RegistryAuth::Basic(decode(url.username()), password),
                advice: "log in by correcting the credentials in the address".into(),
            };
        }
        let host = repository.registry();
        let mut found = get_credential(host);
        // Docker files a registry that goes by an alias under the URL of its old API.
        if found.is_err() && repository.resolve_registry() != host {
            found = get_credential(&format!("https://{}/v1/", repository.resolve_registry()));
        }
        let (auth, state) = match found {
            Ok(DockerCredential::UsernamePassword(user, password)) => (
                RegistryAuth::Basic(user, password),
                "Docker's credentials for it were not accepted",
            ),
            Ok(DockerCredential::IdentityToken(_)) => (
                RegistryAuth::Anonymous,
                "Docker has an identity token for it, and Etalon needs a password or access token",
            ),
            Err(error) => (RegistryAuth::Anonymous, why_none(&error)),
        };
        let advice = format!("{state}, so log in with `docker login {host}`");
        Self { auth, advice }
    }
}

// The error's own text holds whatever the helper printed.
fn why_none(error: &Error) -> &'static str {
    match error {
        Error::NoCredentialConfigured => "Docker has no credentials for it",
        Error::ConfigNotFound | Error::ConfigReadError => {
            "Docker's config.json (in DOCKER_CONFIG or ~/.docker) is missing or unreadable"
        }
        Error::CredentialDecodingError | Error::CredentialMismatchError => {
            "its credentials in Docker's config.json are malformed"
        }
        Error::HelperCommunicationError => "Docker's credential helper could not be run",
        Error::MalformedHelperResponse | Error::HelperFailure { .. } => {
            "Docker's credential helper gave no credentials for it"
        }
    }
}
