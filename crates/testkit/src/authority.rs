//! A private certificate authority, made with `openssl`.

use std::path::PathBuf;
use std::process::Command;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Its folder has `root.crt`, and `NAME.crt` with `NAME.key` for `localhost` and for each name that it certifies.
pub struct Authority {
    folder: tempfile::TempDir,
}

impl Authority {
    pub fn create() -> Authority {
        let authority = Authority { folder: tempfile::tempdir().unwrap() };
        authority.make_certificate("root", "");
        authority.certify("localhost");
        authority
    }

    pub fn certify(&self, name: &str) {
        let extensions = format!("-addext subjectAltName=DNS:{name} -addext basicConstraints=CA:FALSE");
        self.make_certificate(name, &format!("-CA root.crt -CAkey root.key {extensions}"));
    }

    pub fn file(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().to_owned()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn make_certificate(&self, name: &str, more: &str) {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        );
        let mut openssl = Command::new("openssl");
        let output = openssl.args(arguments.split_whitespace()).current_dir(&self.folder).output();
        let output = output.expect("openssl is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub(crate) fn server_config(&self) -> ServerConfig {
        let certificate = CertificateDer::from_pem_file(self.path("localhost.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(self.path("localhost.key")).unwrap();
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let builder = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap();
        builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap()
    }
}
