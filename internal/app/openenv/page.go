package openenv

import (
	"embed"
	"net/http"
)

//go:embed page
var page embed.FS

// policy lets the page run its own scripts and no other, and load nothing from elsewhere.
const policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; " +
	"frame-ancestors 'none'; script-src 'self'"

func servePage(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	http.ServeFileFS(w, r, page, "page/index.html")
}

func serveScript(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8") // Windows may map .js to another type.
	http.ServeFileFS(w, r, page, "page/"+r.PathValue("script"))
}
