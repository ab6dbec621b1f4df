-- | Each line of input adds 5,000 entries to one top-level value, and looks up a key in a larger
-- one, which the first lookup evaluates.
module Main (main, squares, visits) where

import Control.Monad (forever)
import Data.IORef (IORef, modifyIORef', newIORef, readIORef)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import System.IO (BufferMode (..), hSetBuffering, stdout)
import System.IO.Unsafe (unsafePerformIO)

squares :: Map Int Int
squares = Map.fromList [(key, key * key) | key <- [1 .. 20000]]
{-# NOINLINE squares #-}

visits :: IORef (Map Int ())
visits = unsafePerformIO (newIORef Map.empty)
{-# NOINLINE visits #-}

addVisits :: IO ()
addVisits = modifyIORef' visits $ \old ->
  Map.union old (Map.fromList [(Map.size old + key, ()) | key <- [1 .. 5000]])

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  addVisits
  putStrLn "ready"
  forever $ do
    _ <- getLine
    addVisits
    count <- Map.size <$> readIORef visits
    print (Map.lookup count squares)
