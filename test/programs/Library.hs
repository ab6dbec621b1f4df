-- A heap to browse, with wide characters and control sequences in its strings. Each line of input
-- adds 1,000 books.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import System.IO
import System.Mem (performGC)

data Book = Book {pageCount :: !Int, title :: !String}

data Library = Library
  { books :: !(IORef (Map.Map Int Book)),
    shelves :: !(Map.Map String Int),
    favourite :: !Book
  }

-- | It sets the window's title, clears the screen, and changes the direction of text.
controlSequences :: String
controlSequences = "\ESC]0;hijacked\a\x9b\&2J\x200f"

forceString :: String -> IO String
forceString text = text <$ evaluate (sum (map fromEnum text))
{-# NOINLINE forceString #-}

newBook :: Int -> String -> IO Book
newBook count text = forceString text >>= evaluate . Book count
{-# NOINLINE newBook #-}

addBooks :: Library -> IO ()
addBooks library = replicateM_ 1000 $ do
  number <- succ . Map.size <$> readIORef (books library)
  book <- newBook (7 * number) ("book " ++ show number)
  modifyIORef' (books library) (Map.insert number book)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  book <- newBook 54 (concat (replicate 20 "源氏物語"))
  catalogue <- newIORef (Map.singleton 1 book)
  names <- mapM forceString ["ascii", "日本語", "cafe\x301", controlSequences]
  library <- evaluate (Library catalogue (Map.fromList (zip names [7001 ..])) book)
  _ <- newStablePtr library
  addBooks library
  performGC
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests $ \_ -> addBooks library >> performGC >> putStrLn "added"
