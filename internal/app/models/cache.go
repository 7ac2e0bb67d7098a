package models

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/samber/lo"
	"golang.org/x/sync/singleflight"
)

// Cache remembers finished calls in a file of JSON lines, each written as its call
// returns. It holds the answers, and only a hash of each request and of its server. The nil cache
// remembers nothing.
type Cache struct {
	path    string
	flights singleflight.Group

	mutex   sync.Mutex
	answers map[string]map[string]json.RawMessage // by request, and then by server
	made    int
}

type entry struct {
	Request string `json:"request"`
	// Server is empty if it is not known.
	Server string          `json:"server"`
	Answer json.RawMessage `json:"answer"`
}

// OpenCache reads a cache, whose file is made at the first call.
func OpenCache(path string) (*Cache, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c := &Cache{path: path, answers: map[string]map[string]json.RawMessage{}}
	for line := range bytes.Lines(data) {
		var e entry
		// A line that is no JSON was cut off when its writer was killed.
		if json.Unmarshal(line, &e) == nil {
			c.add(e)
		}
	}
	return c, nil
}

func (c *Cache) add(e entry) {
	c.answers[e.Request] = lo.Assign(c.answers[e.Request], map[string]json.RawMessage{e.Server: e.Answer})
}

// find takes another server's answer only on the user's word that the model is the same.
func (c *Cache) find(request string, e Endpoint) json.RawMessage {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	byServer := c.answers[request]
	servers := []string{e.Server(), ""}
	if e.SameModel {
		servers = append(servers, slices.Sorted(maps.Keys(byServer))...)
	}
	for _, server := range servers {
		if answer, found := byServer[server]; found {
			return answer
		}
	}
	return nil
}

// Made returns how many calls have finished since the cache was opened.
func (c *Cache) Made() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.made
}

// cached makes a call, unless the cache has an answer to it that can be used.
func cached[Answer any](
	client *Client, request any, isUsable func(Answer) bool, call func() (Answer, error),
) (answer Answer, err error) {
	c := client.cache
	if c == nil {
		return call()
	}
	text, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	key := fmt.Sprintf("%.16x", sha256.Sum256(text))
	found, err, _ := c.flights.Do(key+client.Server(), func() (any, error) {
		known := c.find(key, client.Endpoint)
		var remembered Answer
		if json.Unmarshal(known, &remembered) == nil && isUsable(remembered) {
			return known, nil
		}
		fresh, err := call()
		if err != nil {
			return nil, err
		}
		return c.put(key, client.Server(), fresh)
	})
	if err == nil {
		err = json.Unmarshal(found.(json.RawMessage), &answer)
	}
	return answer, err
}

func (c *Cache) put(key, server string, answer any) (json.RawMessage, error) {
	encoded, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.add(entry{Request: key, Server: server, Answer: encoded})
	c.made++
	// The line break comes first, to part the entry from any that was cut short.
	return encoded, appendTo(c.path, fmt.Sprintf("\n"+`{"request":%q,"server":%q,"answer":%s}`, key, server, encoded))
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
