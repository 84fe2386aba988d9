/* xml ROUNDS: parses a catalogue with the distribution's static Expat, and tallies what is in it.
 */
#include <expat.h>
#include <stdio.h>
#include <stdlib.h>

#define ITEMS 2000

struct tally {
    long elements, attributes, characters;
};

static void on_start(void *data, const char *name, const char **attributes)
{
    struct tally *tally = data;
    tally->elements += name[0] != '\0';
    for (; *attributes; attributes += 2)
        tally->attributes++;
}

static void on_text(void *data, const char *text, int size)
{
    ((struct tally *)data)->characters += text[0] == '\n' ? 0 : size;
}

static char *make_catalogue(size_t *size)
{
    char *text;
    FILE *out = open_memstream(&text, size);
    fputs("<?xml version='1.0'?>\n<catalogue xmlns='urn:shop' xmlns:p='urn:price'>\n", out);
    unsigned random = 1;
    for (int item = 0; item < ITEMS; item++) {
        random = random * 1103515245 + 12345;
        fprintf(out, "<item id='i%d' shelf='%u'>\n<title>Nuts &amp; bolts, size %u</title>\n", item,
                random >> 24, random >> 20 & 63);
        for (unsigned offer = random >> 16 & 3; offer; offer--)
            fprintf(out, "<p:offer currency='EUR' from='shop %u'>%u.50</p:offer>\n", offer,
                    random >> 26);
        fputs(random >> 18 & 1 ? "<note><![CDATA[Sold in <boxes>]]></note></item>\n"
                               : "<!-- No note. --></item>\n",
              out);
    }
    fputs("</catalogue>\n", out);
    fclose(out);
    return text;
}

int main(int argc, char **argv)
{
    size_t size;
    char *catalogue = make_catalogue(&size);
    struct tally tally = {0};
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        XML_Parser parser = XML_ParserCreateNS(NULL, ' ');
        XML_SetUserData(parser, &tally);
        XML_SetStartElementHandler(parser, on_start);
        XML_SetCharacterDataHandler(parser, on_text);
        if (XML_Parse(parser, catalogue, (int)size, XML_TRUE) != XML_STATUS_OK)
            return 1;
        XML_ParserFree(parser);
    }
    printf("%ld elements, %ld attributes, %ld characters\n", tally.elements, tally.attributes,
           tally.characters);
    free(catalogue);
    return 0;
}
