package dashboard

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guard keeps other web pages out, even one that has the browser's ear.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		self := "http://" + r.Host
		if r.TLS != nil {
			self = "https://" + r.Host
		}
		switch origin := r.Header.Get("Origin"); {
		case !ownHost(r):
			http.Error(w, "The dashboard does not go by that name. Use its IP address, or localhost.", http.StatusMisdirectedRequest)
		case origin != "" && !strings.EqualFold(origin, self):
			http.Error(w, "The dashboard does not answer other sites' pages.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// ownHost refuses a name that a stranger's DNS could have pointed here. Without TLS
// the dashboard is on loopback. With TLS, the name must be the one for which the
// browser was shown the certificate. The port is free, for the sake of tunnels.
func ownHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || r.TLS != nil
	}
	return strings.EqualFold(host, "localhost") || r.TLS != nil && host != "" && strings.EqualFold(host, r.TLS.ServerName)
}
