<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel>
 <title>Type and Tide</title><link>https://example.net/</link>
 <item><guid>41</guid><title>Lettering that survives salt air</title><link>https://example.net/salt</link>
  <pubDate>{{-2d mail}}</pubDate><description>What ten winters did to enamel, vinyl and gold leaf.</description></item>
 <item><guid>40</guid><title>A short history of the harbour sign</title><link>https://example.net/signs</link>
  <pubDate>{{-9d mail}}</pubDate><description>From tarred boards to backlit acrylic.</description></item>
</channel></rss>
