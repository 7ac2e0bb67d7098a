package models

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Message is one of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// UnmarshalJSON reads content that is text, or a list of parts of text.
func (m *Message) UnmarshalJSON(data []byte) error {
	var read struct {
		Role    string  `json:"role"`
		Content Content `json:"content"`
	}
	err := json.Unmarshal(data, &read)
	*m = Message{Role: read.Role, Content: string(read.Content)}
	return err
}

// Content is the text of a message. JSON may give it whole, or as a list of parts.
type Content string

// UnmarshalJSON joins the parts, and refuses one that is no text, such as an image.
func (c *Content) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct {
		Type string  `json:"type"`
		Text *string `json:"text"`
	}
	if json.Unmarshal(data, &parts) != nil {
		return errors.New("content must be text, or a list of {type, text}")
	}
	var texts []string
	for _, part := range parts {
		if part.Text == nil {
			return fmt.Errorf("content has a part of the type %q, and only text can be read", part.Type)
		}
		texts = append(texts, *part.Text)
	}
	*c = Content(strings.Join(texts, "\n"))
	return nil
}

// The roles of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)
