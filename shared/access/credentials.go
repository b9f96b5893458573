// Package access keeps strangers away from a coordinator.
//
// Every call carries a token: users have one and workers another. On loopback the
// coordinator makes new tokens at each start, in files that only its owner can
// read. Beyond loopback it needs a folder of credentials, which adds TLS.
package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/mixwell/mixwell/shared/source"
)

// Role is what a token allows. Its value names the token's file.
type Role string

// The roles.
const (
	User   Role = "user"
	Worker Role = "worker"
)

const (
	certificateFile = "coordinator.crt"
	keyFile         = "coordinator.key"
	// serverName stands in for a host's name. Clients trust the one certificate, so
	// a coordinator can move between hosts without a new one.
	serverName    = "mixwell"
	lifetime      = 10 * 365 * 24 * time.Hour
	shortestToken = 16
)

func (r Role) file(dir string) string { return filepath.Join(dir, string(r)+".token") }

func badFile(path string, err error) *source.Error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return source.Errorf(source.Pos{File: path}, "%v", err)
}

// Make writes a certificate, its key and two tokens into dir, which must be new.
func Make(dir string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: serverName}, DNSNames: []string{serverName},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().Add(lifetime), // clocks differ
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	dir = filepath.Clean(dir)
	if err = os.MkdirAll(filepath.Dir(dir), 0o777); err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return badFile(dir, err).Hintf("name a new folder: credentials are never overwritten")
	} else if err != nil {
		return badFile(dir, err)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, certificateFile), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600),
		writeTokens(dir, newTokens()),
	)
}

func newTokens() map[Role]string { return map[Role]string{User: rand.Text(), Worker: rand.Text()} }

func writeTokens(dir string, tokens map[Role]string) error {
	for role, token := range tokens {
		if err := os.WriteFile(role.file(dir), []byte(token+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// readSecret refuses a file that is no secret. A group may share one.
func readSecret(path string) ([]byte, error) {
	if stat, err := os.Stat(path); err == nil && stat.Mode()&0o004 != 0 && runtime.GOOS != "windows" {
		return nil, source.Errorf(source.Pos{File: path}, "every account can read this secret").Hintf("use chmod o-rwx on it")
	}
	b, err := os.ReadFile(path)
	if err != nil {
		return nil, badFile(path, err)
	}
	return b, nil
}

func readToken(dir string, role Role) (string, error) {
	b, err := readSecret(role.file(dir))
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(b))
	if len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", source.Errorf(source.Pos{File: role.file(dir)}, "a token must be %d or more printable ASCII characters, with no space", shortestToken)
	}
	return token, nil
}

func serverTLS(dir string) (*tls.Config, error) {
	path := filepath.Join(dir, certificateFile)
	certificate, err := os.ReadFile(path)
	if err != nil {
		return nil, badFile(path, err).Hintf("mixwell credentials makes a folder of credentials")
	}
	key, err := readSecret(filepath.Join(dir, keyFile))
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, badFile(dir, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13}, nil
}

// clientTLS trusts the folder's certificate and no other.
func clientTLS(dir string) (*tls.Config, error) {
	path, roots := filepath.Join(dir, certificateFile), x509.NewCertPool()
	certificate, err := os.ReadFile(path)
	if err != nil {
		return nil, badFile(path, err).Hintf("copy it from the coordinator's credentials")
	}
	if !roots.AppendCertsFromPEM(certificate) {
		return nil, source.Errorf(source.Pos{File: path}, "this is not a certificate")
	}
	return &tls.Config{RootCAs: roots, ServerName: serverName, MinVersion: tls.VersionTLS13}, nil
}
